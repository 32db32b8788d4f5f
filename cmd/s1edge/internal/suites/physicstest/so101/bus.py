"""Feetech's wire protocol, from the servos' side."""

from servo import STATUS, Servo

HEADER = b"\xff\xff"
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x82, 0x83


def checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF


class Bus:
    def __init__(self, servos: dict[int, Servo]) -> None:
        self.servos = servos
        self.pending = b""

    def receive(self, data: bytes) -> bytes:
        """Takes bytes from the host, and returns the replies to the packets that they complete."""
        self.pending += data
        replies = b""
        while (start := self.pending.find(HEADER)) >= 0 and len(self.pending) > start + 3:
            end = start + 4 + self.pending[start + 3]
            if len(self.pending) < end:
                break
            body, check = self.pending[start + 2 : end - 1], self.pending[end - 1]
            self.pending = self.pending[end:]
            if len(body) >= 3 and checksum(body) == check:
                replies += self.execute(body[0], body[2], body[3:])
        return replies

    def execute(self, target: int, instruction: int, params: bytes) -> bytes:
        if instruction == SYNC_READ:
            replies = b""
            for listed in params[2:]:
                if listed not in self.servos:
                    break  # the rest wait for its turn to pass
                replies += self.execute(listed, READ, params[:2])
            return replies
        if instruction == SYNC_WRITE:
            address, size = params[:2]
            for at in range(2, len(params), size + 1):
                self.execute(params[at], WRITE, bytes([address]) + params[at + 1 : at + 1 + size])
            return b""
        servo = self.servos.get(target)
        if servo is None or instruction not in (PING, READ, WRITE):
            return b""
        if instruction == WRITE:
            servo.write(params[0], params[1:])
        data = servo.read(params[0], params[1]) if instruction == READ else b""
        body = bytes([target, len(data) + 2, servo[STATUS]]) + data
        return HEADER + body + bytes([checksum(body)])
