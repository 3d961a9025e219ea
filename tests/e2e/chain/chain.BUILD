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

# Says that it has started, waits, and only then reads its source.
step(
    name = "slow_reader",
    srcs = glob(
        ["*.source"],
        allow_empty = True,
    ),
    script = 'echo >>"$GATE/started"; until [ -e "$GATE/open" ]; do sleep 0.1; done',
)

step(
    name = "after_reader",
    srcs = [":slow_reader"],
    script = 'echo >>"$GATE/read"; while [ -e "$GATE/hold" ]; do sleep 0.1; done',
)

step(
    name = "restless",
    srcs = glob(
        ["*.source"],
        allow_empty = True,
    ),
    script = "echo more >>a.source",
)

step(
    name = "on_gpu",
    exec_properties = {"gpu": "1"},
)

# These fail if they run at the same time. Bazel reckons with one core and 250 MB for each.
[
    step(
        name = name,
        script = 'mkdir "$GATE/busy" && sleep 1 && rmdir "$GATE/busy" || exit 1',
    )
    for name in [
        "alone_1",
        "alone_2",
    ]
]
