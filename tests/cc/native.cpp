int from_native_rule() { return 3; }
