//! Bytes that no real client sends. They are written out by hand, apart from the crate's codec.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio::net::TcpStream;

use crate::fake::{Server, assert_works};

const SASL: &[u8] = b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x06\0ada\0x";
const HUGE: [u8; 4] = i32::MAX.to_be_bytes();

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// A call whose one argument is a struct of `fields`.
pub fn call(method: &str, fields: &[u8]) -> Vec<u8> {
    let head = [
        b"\x80\x01\0\x01",
        &sized(method.as_bytes())[..],
        b"\0\0\0\x07",
    ];
    [&head.concat()[..], b"\x0c\0\x01", fields, b"\0\0"].concat()
}

/// OpenSession at protocol V10, with more `fields`.
pub fn open_session(fields: &[u8]) -> Vec<u8> {
    call("OpenSession", &[b"\x08\0\x01\0\0\0\x09", fields].concat())
}

pub fn after_sasl(message: &[u8]) -> Vec<u8> {
    [SASL, &sized(message)].concat()
}

/// What the server answers to `input` and the end of the stream, given `pipe` bytes at a time.
pub async fn exchange(server: &Server, input: &[u8], pipe: usize) -> String {
    let (ours, theirs) = duplex(pipe);
    let (mut reading, mut writing) = tokio::io::split(ours);
    let mut answer = Vec::new();
    let write = async {
        let _ = writing.write_all(input).await;
        writing.shutdown().await.unwrap();
    };
    let serve = server
        .endpoint
        .clone()
        .serve_connection(theirs, server.address);
    let (_, (), read) = tokio::join!(serve, write, reading.read_to_end(&mut answer));
    read.unwrap();
    String::from_utf8_lossy(&answer).into_owned()
}

#[tokio::test]
async fn an_unknown_method_leaves_the_connection_open() {
    let server = Server::start().await;
    let calls = [call("GetLog", b""), open_session(b"")];
    for input in [
        calls.concat(),
        [after_sasl(&calls[0]), sized(&calls[1])].concat(),
    ] {
        for pipe in [1, 4096] {
            let answer = exchange(&server, &input, pipe).await;
            let (_, rest) = answer.split_once("\x03\0\0\0\x06GetLog\0\0\0\x07").unwrap();
            assert!(rest.contains("'GetLog'\x08\0\x02\0\0\0\x01"), "{rest:?}");
            assert!(rest.contains("\x02\0\0\0\x0bOpenSession"), "{rest:?}");
        }
    }
}

#[tokio::test]
async fn the_sasl_user_wins_and_unknown_fields_are_skipped() {
    let mut server = Server::start().await;
    let unknown = b"\x0d\0\x63\x0b\x0f\0\0\0\x01\0\0\0\x01k\x04\0\0\0\x0112345678";
    let request = open_session(&[&unknown[..], b"\x0b\0\x02\0\0\0\x04root"].concat());
    for (input, user) in [(after_sasl(&request), "ada"), (request, "root")] {
        exchange(&server, &input, 1).await;
        assert_eq!(server.opened().await.user, user);
    }
}

#[tokio::test]
async fn a_malformed_call_is_told_why_and_ends_its_connection() {
    let server = Server::start().await;
    let empty_strings = [&b"\x0f\0\x05\x0b\0\x10\0\0"[..], &vec![0; 4 << 20]].concat();
    for (request, reason) in [
        (
            open_session(&[b"\x0b\0\x02", &HUGE[..]].concat()),
            "ends before",
        ),
        (
            open_session(&[b"\x0d\0\x04\x0b\x0b", &HUGE[..]].concat()),
            "ends before",
        ),
        (open_session(b"\x0b\0\x02\xff\xff\xff\xff"), "negative"),
        (open_session(b"\x0b\0\x02\0\0\0\x01\xff"), "not UTF-8"),
        (open_session(b"\x0d\0\x04\x0b\x08\0\0\0\0"), "found I32"),
        (open_session(b"\x63\0\x02"), "99 is not a Thrift type"),
        (open_session(&b"\x0c\0\x63".repeat(100_000)), "nested"),
        (call("OpenSession", b""), "protocol is missing"),
        (call("GetTables", &empty_strings), "too much memory"),
    ] {
        let input = [after_sasl(&request), sized(&call("Later", b""))].concat();
        let answer = exchange(&server, &input, 1 << 16).await;
        assert!(
            answer.contains(reason) && !answer.contains("Later"),
            "{reason}: {answer:?}"
        );
    }
}

#[tokio::test]
async fn an_old_protocol_or_another_mechanism_is_refused_by_name() {
    let server = Server::start().await;
    let old = call("OpenSession", b"\x08\0\x01\0\0\0\x04");
    assert!(exchange(&server, &old, 64).await.contains("protocol V6"));
    assert!(
        exchange(&server, b"\x01\0\0\0\x06GSSAPI", 64)
            .await
            .contains("only PLAIN")
    );
}

#[tokio::test]
async fn a_claim_past_the_limit_closes_only_its_own_connection() {
    let server = Server::start().await;
    let mut bystander = server.connect("").await;
    for input in [
        [b"\x01", &HUGE[..]].concat(),
        [SASL, &HUGE].concat(),
        [b"\x80\x01\0\x01", &HUGE[..]].concat(),
        open_session(&[b"\x0f\0\x09\x0c", &HUGE[..]].concat()),
        open_session(b"\x0b\0\x02\0\x10\0\0"),
        open_session(&b"\x0c\0\x63".repeat(100)),
        b"\x16\x03\x01".to_vec(),
    ] {
        // Our side stays open, so only the server can end this read.
        let mut stream = TcpStream::connect(server.address).await.unwrap();
        stream.write_all(&input).await.unwrap();
        let _ = stream.read_to_end(&mut Vec::new()).await;
        assert_works(&mut bystander).await;
    }
}

#[tokio::test]
async fn mutated_calls_never_panic() {
    let server = Server::start().await;
    let handle = [
        b"\x0c\0\x01\x0c\0\x01\x0b\0\x01",
        &sized(&[1; 16])[..],
        b"\x0b\0\x02",
        &sized(&[2; 16]),
        b"\0",
    ]
    .concat();
    let samples = [
        open_session(b"\x0d\0\x04\x0b\x0b\0\0\0\x01\0\0\0\x01k\0\0\0\x01v"),
        call(
            "GetTables",
            &[
                &handle[..],
                b"\0\x0b\0\x04\0\0\0\x01%\x0f\0\x05\x0b\0\0\0\x01\0\0\0\x04VIEW",
            ]
            .concat(),
        ),
        call(
            "FetchResults",
            &[
                &handle[..],
                b"\x08\0\x02\0\0\0\0\x02\0\x03\x01\0\x08\0\x02\0\0\0\0\x0a\0\x03\0\0\0\0\0\0\0\x09",
            ]
            .concat(),
        ),
    ];
    let mut random = StdRng::seed_from_u64(1);
    for sample in samples {
        let intact = exchange(&server, &sample, 4096).await;
        assert!(
            intact.contains("\x01\0\x02"),
            "the sample itself must get a reply: {intact:?}"
        );
        for _ in 0..2000 {
            let mut input = if random.random() {
                after_sasl(&sample)
            } else {
                sample.clone()
            };
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..input.len());
                match random.random_range(0..4) {
                    0 => input[at] = random.random(),
                    1 => input[at] = random.random_range(0..16),
                    2 => input.insert(at, random.random()),
                    _ => drop(input.remove(at)),
                }
            }
            let answer = exchange(&server, &input, 4096).await;
            assert!(!answer.contains("Internal error"), "{input:?}");
        }
    }
}
