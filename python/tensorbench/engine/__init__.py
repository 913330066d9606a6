# SPDX-License-Identifier: GPL-3.0-or-later
"""Hosts models and libraries for the C++ tools. Its protocol is internal."""
