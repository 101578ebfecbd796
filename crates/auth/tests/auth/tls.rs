use std::fs;
use std::sync::Arc;

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use rustls::{ClientConnection, Connection, ServerConnection};
use slackwater_auth::tls::{self, Ports, ServerConfig};
use slackwater_config::ConfigError;
use tempfile::TempDir;

use crate::{assert_fails, config};

const PEM: [&str; 2] = [
    "slackwater.tls.certificate=~/cert.pem",
    "slackwater.tls.privateKey=~/key.pem",
];
const ON: &str = "hive.server2.use.SSL=true";
const KEYSTORE: &str = "hive.server2.keystore.path=~/store";

/// A certificate for `localhost` in each form, marked as an authority as OpenSSL marks it.
struct Files(TempDir);

impl Files {
    fn valid_until(year: i32) -> Self {
        let (dir, key) = (TempDir::new().unwrap(), KeyPair::generate().unwrap());
        let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = date_time_ymd(year, 1, 1);
        let certificate = params.self_signed(&key).unwrap();
        let chain = PrivateKeyChain::new(
            "id",
            PrivateKey::from_der(&key.serialize_der()).unwrap(),
            [Certificate::from_der(certificate.der()).unwrap()],
        );
        let mut store = KeyStore::new();
        store.add_entry("server", KeyStoreEntry::PrivateKeyChain(chain));
        let store = store
            .writer("hunter2")
            .encryption_iterations(1)
            .mac_iterations(1);
        fs::write(dir.path().join("store"), store.write().unwrap()).unwrap();
        fs::write(dir.path().join("cert.pem"), certificate.pem()).unwrap();
        fs::write(dir.path().join("key.pem"), key.serialize_pem()).unwrap();
        Self(dir)
    }

    /// `~` in a setting is the folder.
    fn ports(&self, settings: &[&str]) -> Result<Ports, ConfigError> {
        let dir = self.0.path().to_str().unwrap();
        let settings: Vec<_> = settings.iter().map(|text| text.replace('~', dir)).collect();
        Ports::new(&config(
            &settings.iter().map(String::as_str).collect::<Vec<_>>(),
        ))
    }

    fn server(&self) -> Arc<ServerConfig> {
        self.ports(&PEM).unwrap().thrift.unwrap()
    }

    /// A handshake by a client that trusts this certificate, and expects the host `name`.
    fn call(&self, server: Arc<ServerConfig>, name: &'static str) -> Result<(), rustls::Error> {
        let client = tls::client(Some(&self.0.path().join("cert.pem")), "").unwrap();
        let mut from = Connection::from(ClientConnection::new(client, name.try_into().unwrap())?);
        let mut to = Connection::from(ServerConnection::new(server)?);
        while from.is_handshaking() || to.is_handshaking() {
            let mut bytes = Vec::new();
            from.write_tls(&mut bytes).unwrap();
            to.read_tls(&mut &bytes[..]).unwrap();
            to.process_new_packets()?;
            (from, to) = (to, from);
        }
        Ok(())
    }
}

#[test]
fn a_keystore_serves_both_ports_unless_one_opts_out() {
    let files = Files::valid_until(4000);
    let store = [ON, KEYSTORE, "hive.server2.keystore.password=hunter2"];
    let ports = files.ports(&store).unwrap();
    for port in [ports.thrift, ports.http] {
        files.call(port.unwrap(), "localhost").unwrap();
    }
    let one = files.ports(&[&store[..], &["kyuubi.frontend.thrift.http.use.SSL=false"]].concat());
    assert!(one.is_ok_and(|ports| ports.thrift.is_some() && ports.http.is_none()));
}

#[test]
fn a_trusted_certificate_still_needs_its_name_and_its_dates() {
    let [good, other, old] = [4000, 4000, 2000].map(Files::valid_until);
    good.call(good.server(), "localhost").unwrap();
    assert_fails(good.call(good.server(), "elsewhere"), "not valid for name");
    assert_fails(
        good.call(other.server(), "localhost"),
        "invalid peer certificate",
    );
    assert_fails(old.call(old.server(), "localhost"), "expired");
}

#[test]
fn unusable_files_are_named_with_their_remedy() {
    let (files, other) = (Files::valid_until(4000), Files::valid_until(4000));
    assert_fails(files.ports(&[ON]), "either a keystore");
    assert_fails(files.ports(&[ON, KEYSTORE]), "is its password right");
    assert_fails(files.ports(&PEM[..1]), "no private key");
    let none = "hive.ssl.protocol.blacklist=TLSv1.2,TLSv1.3";
    assert_fails(files.ports(&[PEM[0], PEM[1], none]), "must be allowed");
    let foreign = PEM[1].replace('~', other.0.path().to_str().unwrap());
    assert_fails(files.ports(&[PEM[0], &foreign]), "unusable");
    fs::write(files.0.path().join("store"), b"\xfe\xed\xfe\xed\0\0\0\x02").unwrap();
    assert_fails(files.ports(&[ON, KEYSTORE]), "keytool -importkeystore");
}
