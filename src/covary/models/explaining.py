"""The methods that judge and explain any supervised model."""


class Explaining:
    pass
