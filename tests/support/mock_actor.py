"""An actor for Catch that is written from proto/wire.proto alone, and sends what it is told to."""

import zmq
from conftest import BUILD, PATIENCE
from google.protobuf import descriptor_pb2, message_factory

SCHEMA = descriptor_pb2.FileDescriptorSet.FromString((BUILD / "wire.desc").read_bytes())
MESSAGES = message_factory.GetMessages(SCHEMA.file)
Request = MESSAGES["springbok.wire.ActorMessage"]
Reply = MESSAGES["springbok.wire.LearnerMessage"]
STEPS = 10
CATCH_SPEC = {
    "observations": [{"name": b"pixels", "kind": 1, "shape": [10, 5, 1], "stack": 1}],
    "heads": [{"name": b"action", "kind": 1, "size": 3}],
}


def lz4_of(data):
    """An LZ4 block that is one run of literals."""
    whole, rest = divmod(len(data) - 15, 255)
    return b"\xf0" + b"\xff" * whole + bytes([rest]) + data


def block(columns=1, **changes):
    """Of unrolls that are all alike. With one column, each array is simply that unroll's."""
    rows = (STEPS + 1) * columns
    return {
        "levels": [0] * columns,
        "frames": [{"data": bytes(50 * rows)}],
        "choices": [1] * rows,
        "rewards": [0.0] * rows,
        "outcomes": bytes(rows),
        "log_probs": [-1.1] * STEPS * columns,
        **changes,
    }


def one_column_of(data):
    """The frames of a block, for one compressed column."""
    return [{"data": data, "ends": [len(data)]}]


class MockActor:
    def __init__(self, address, learner_key=None, secret=None):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        if learner_key:
            self.socket.curve_serverkey = learner_key
            self.socket.curve_secretkey = secret
            self.socket.curve_publickey = zmq.curve_public(secret)
        self.socket.connect("tcp://" + address.split("=")[-1])
        self.run_id, self.weights = 0, None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.socket.close()

    def send(self, **fields):
        fields = {"protocol_version": 4, "run_id": self.run_id, **fields}
        self.socket.send(Request(**fields).SerializeToString())

    def receive(self, seconds=PATIENCE):
        """The next reply that says more than that the learner is alive."""
        while self.socket.poll(1000 * seconds):
            message, *weights = self.socket.recv_multipart()
            reply, self.weights = Reply.FromString(message), weights or self.weights
            if not reply.HasField("alive"):
                return reply
        return None

    def join(self, environments=1, task=1000, spec=CATCH_SPEC):
        self.send(hello={"actor": task})
        reply = self.receive()
        if reply.HasField("redirect"):
            self.socket.disconnect(self.socket.last_endpoint)
            self.socket.connect("tcp://" + reply.redirect.address.decode())
            return self.join(environments, task, spec)
        self.run_id = reply.settings.run_id
        self.send(ready={"spec": spec, "environments": environments})
        self.await_credit()
        return self

    def await_credit(self):
        reply = self.receive()
        self.version = reply.credit.weights_version
        return reply.HasField("credit")

    def deliver(self, block):
        self.send(rollout={"weights_version": self.version, "block": block})
