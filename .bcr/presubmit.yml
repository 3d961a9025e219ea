matrix:
  bazel: [7.x, 9.x]
tasks:
  canary:
    name: Build the canary
    platform: ubuntu2204
    bazel: ${{ bazel }}
    build_flags:
      - --compilation_mode=opt
      - --repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1
    build_targets:
      - "@rules_torch//examples/canary:wheel"
