//! Certificates and a key from a file, PEM or PKCS12, told apart by its contents.

use std::fs;
use std::path::Path;

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, Pkcs12ImportPolicy};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// How JKS and JCEKS files start.
const JAVA_MAGIC: [&[u8]; 2] = [b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce"];
const DER_SEQUENCE: u8 = 0x30;

pub(super) struct Store {
    /// With a key, its chain, from its own certificate up.
    pub(super) certificates: Vec<CertificateDer<'static>>,
    pub(super) key: Option<PrivateKeyDer<'static>>,
}

impl Store {
    pub(super) fn read(path: &Path, password: &str) -> Result<Self, String> {
        let shown = path.display();
        let bytes = fs::read(path).map_err(|error| format!("cannot read {shown} ({error})"))?;
        if JAVA_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
            let converted = path.with_extension("converted.p12");
            return Err(format!(
                "{shown} is a JKS keystore, which only Java reads; convert it with `keytool \
                 -importkeystore -srckeystore {shown} -destkeystore {} -deststoretype PKCS12`",
                converted.display()
            ));
        }
        if bytes.first() == Some(&DER_SEQUENCE) {
            return Self::from_pkcs12(&bytes, password).map_err(|error| {
                format!("cannot open {shown} as PKCS12; is its password right? ({error})")
            });
        }
        let certificates = CertificateDer::pem_slice_iter(&bytes).collect::<Result<_, _>>();
        Ok(Self {
            certificates: certificates.map_err(|error| format!("{shown} is not PEM ({error})"))?,
            key: PrivateKeyDer::from_pem_slice(&bytes).ok(),
        })
    }

    fn from_pkcs12(bytes: &[u8], password: &str) -> Result<Self, String> {
        let open = |policy| KeyStore::from_pkcs12(bytes, password, policy);
        let der = |certificate: &Certificate| certificate.as_der().to_vec().into();
        let store = open(Pkcs12ImportPolicy::Strict).map_err(|error| error.to_string())?;
        if let Some((_, chain)) = store.private_key_chain() {
            return Ok(Self {
                certificates: chain.certs().iter().map(der).collect(),
                key: Some(chain.key().as_der().to_vec().try_into()?),
            });
        }
        // Only Java marks the certificates of a trust store as trusted.
        let store = open(Pkcs12ImportPolicy::Raw).map_err(|error| error.to_string())?;
        let certificates = store.entries().filter_map(|(_, entry)| match entry {
            KeyStoreEntry::Certificate(certificate) => Some(der(certificate)),
            _ => None,
        });
        Ok(Self {
            certificates: certificates.collect(),
            key: None,
        })
    }
}
