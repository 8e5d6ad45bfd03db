"""Python runs this first in every process that a test starts."""

import network_guard

network_guard.install()
