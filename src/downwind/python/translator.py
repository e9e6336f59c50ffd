"""The interpreter for jobs, whose writes it turns into SQL."""

from downwind.python.interpreter import Interpreter


class Translator(Interpreter):
    translates = True
