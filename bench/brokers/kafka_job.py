"""The benchmark's flow on confluent-kafka: in batches, with acks=all, and a commit after each batch is confirmed."""

import importlib
import sys

from confluent_kafka import Consumer, Producer

broker, source, target, group, codec = sys.argv[1:]
json = importlib.import_module(codec)

consumer = Consumer({
    "bootstrap.servers": broker,
    "group.id": group,
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "isolation.level": "read_committed",
    # By default it pauses for a second whenever its queue is full.
    "fetch.queue.backoff.ms": 10,
})
producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "partitioner": "murmur2_random"})
consumer.subscribe([source])

while True:
    messages = consumer.consume(10_000, 0.1)
    for message in messages:
        order = json.loads(message.value())
        if order["status"] != "refunded":
            order["total"] = order["qty"] * order["price"]
            order["country"] = order["country"].lower()
            producer.produce(target, json.dumps(order), order["customer"])
    if messages:
        producer.flush()
        consumer.commit(asynchronous=True)
