"""What the server of `forked` imports as it starts."""

from support.forked import preload

preload()
