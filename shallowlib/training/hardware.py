"""Superseded by ``device.hardware``."""

from ..device.hardware import Hardware as Hardware
from ..device.hardware import choose_hardware as choose_hardware
