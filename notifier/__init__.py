"""Publishes subscriptions' events to Kafka, and helps to consume them."""

from notifier.consumer import events

__all__ = ["events"]
