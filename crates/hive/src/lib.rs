//! HiveServer2 on the wire: transports, messages, row sets and a client.
