use std::path::PathBuf;

use super::access::LocalFile;
use crate::key::settings;
use crate::syntax::{Boolean, List, Text};

settings! {
    /// Whether the Thrift port speaks TLS, and nothing else.
    THRIFT_TLS: Option<bool> {
        name: "kyuubi.frontend.thrift.binary.ssl.enabled",
        aliases: ["hive.server2.use.SSL", "spark.hadoop.hive.server2.use.SSL"],
        syntax: Boolean,
        unset: "as the HTTP port, or else on if there is a PEM certificate",
        scope: Server,
    }

    /// Whether the HTTP port speaks TLS, and nothing else.
    HTTP_TLS: Option<bool> {
        name: "kyuubi.frontend.thrift.http.use.SSL",
        syntax: Boolean,
        unset: "as the Thrift port",
        scope: Server,
    }

    /// A PKCS12 file with the certificate chain and the key of both ports.
    KEYSTORE: Option<PathBuf> {
        name: "kyuubi.frontend.ssl.keystore.path",
        aliases: ["kyuubi.frontend.thrift.http.ssl.keystore.path", "hive.server2.keystore.path", "spark.hadoop.hive.server2.keystore.path"],
        syntax: LocalFile,
        unset: "none",
        scope: Server,
    }

    /// The password of the keystore.
    KEYSTORE_PASSWORD: Option<String> {
        name: "kyuubi.frontend.ssl.keystore.password",
        aliases: ["kyuubi.frontend.thrift.http.ssl.keystore.password", "hive.server2.keystore.password", "spark.hadoop.hive.server2.keystore.password"],
        syntax: Text,
        unset: "empty",
        scope: Server,
    }

    /// A PEM file with the certificate chain of both ports, in place of a keystore.
    TLS_CERTIFICATE: Option<PathBuf> {
        name: "slackwater.tls.certificate",
        syntax: LocalFile,
        unset: "none",
        scope: Server,
    }

    /// A PEM file with the certificate's key, not encrypted.
    TLS_PRIVATE_KEY: Option<PathBuf> {
        name: "slackwater.tls.privateKey",
        syntax: LocalFile,
        unset: "the certificate's file",
        scope: Server,
    }

    /// Versions of TLS to refuse. Only `TLSv1.2` and `TLSv1.3` are ever spoken.
    TLS_DISALLOWED_PROTOCOLS: Option<Vec<String>> {
        name: "kyuubi.frontend.thrift.binary.ssl.disallowed.protocols",
        aliases: ["kyuubi.frontend.thrift.http.ssl.protocol.blacklist", "hive.ssl.protocol.blacklist", "spark.hadoop.hive.ssl.protocol.blacklist"],
        syntax: List(Text),
        unset: "none",
        scope: Server,
    }
}
