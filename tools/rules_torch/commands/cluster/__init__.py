"""A remote cache and execution service, made of pinned nginx, BuildGrid and buildbox."""
