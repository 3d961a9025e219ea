load(":step.bzl", "step")

step(name = "first")

step(
    name = "second",
    srcs = [":first"],
)

step(name = "other")

# Records which worker runs it, then waits until the test lets it go on.
step(
    name = "gated",
    srcs = [":other"],
    script = 'echo $PPID >>"$GATE/started"; until [ -e "$GATE/open" ]; do sleep 0.1; done',
)

step(
    name = "last",
    srcs = [
        ":first",
        ":gated",
    ],
)

step(
    name = "on_gpu",
    exec_properties = {"gpu": "1"},
)
