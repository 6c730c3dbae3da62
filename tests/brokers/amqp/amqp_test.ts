// The tests of RabbitMQ are one file to the test runner, so that they share one server.

import "./contract.ts";
import "./consumer.ts";
import "./producer.ts";
import "./steps.ts";
