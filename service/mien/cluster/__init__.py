"""Several machines as one site: nodes publish their streams to NATS, and gateways serve them all."""
