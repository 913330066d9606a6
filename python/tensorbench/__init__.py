# SPDX-License-Identifier: GPL-3.0-or-later
"""Tensorbench's Python side."""
