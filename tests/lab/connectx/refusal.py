"""How a command fails."""
BAD_OPCODE, BAD_PARAMETER = 2, 3


class Refusal(Exception):
    def __init__(self, status, syndrome=0):
        self.status, self.syndrome = status, syndrome
