"""The server processes. Here the protocol code meets real sockets, disks, threads and clocks."""
