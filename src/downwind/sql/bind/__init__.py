"""Syntax trees to the canonical form: what each name and clause means.

Binding is one recursion over several files. `Scope` carries its two entry points, so that the files need no cycle.
"""
