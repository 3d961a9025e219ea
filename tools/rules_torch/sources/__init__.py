"""The projects to build, named as pip names them: read, pinned, and kept in the store.

    wanted = reader.read(["flash-attn>=2.7"], ["requirements.txt"], here)
    resolver = Resolver(locked)
    sources = [resolver.resolve(spec) for spec in wanted.select("3.12")]
    project = sources[0].unpack(scratch)
    locked = lock.entries(sources)

This package runs on the pinned Python. Nothing in it runs a project's code.
"""
