#!/bin/sh
# Starts the pinned Python: the stub of a py_binary would start the host's.
runfiles="$0.runfiles"
[ -d "$runfiles" ] || runfiles="$RUNFILES_DIR"
exec "$runfiles/%{interpreter}" -I -B -c '
import os, runpy, sys
runfiles = os.path.abspath(sys.argv.pop(1))
sys.path[:0] = [os.path.join(runfiles, root) for root in %{roots}]
runpy.run_module("%{module}", run_name="__main__", alter_sys=True)
' "$runfiles" "$@"
