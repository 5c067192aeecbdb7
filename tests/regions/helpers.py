from tests.cluster import until

NAMES = ["east", "west", "eu"]


def isolate(client):
    for peer in client.status().peers:
        client.pause_peer(peer.region)


def reconnect(client):
    for peer in client.status().peers:
        client.resume_peer(peer.region)


def until_shipped(*clients):
    for client in clients:
        until(
            lambda c=client: all(
                p.lag_seconds == 0 for p in c.status().peers if p.state == "active"
            )
        )
