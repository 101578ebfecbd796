//! The accepting side of MIT's GSS-API library (RFC 2744). It is loaded when first needed, so
//! neither building nor a server without Kerberos requires it.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::time::Duration;

use libloading::Library;

const LIBRARY: &str = "libgssapi_krb5.so.2";

const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// What Windows calls Kerberos inside SPNEGO.
const MICROSOFT_KERBEROS: &[u8] = b"\x2a\x86\x48\x82\xf7\x12\x01\x02\x02";
const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

const CONTINUE_NEEDED: u32 = 1;
const USAGE_ACCEPT: c_int = 2;
const MAJOR_CODE: c_int = 1;
const MINOR_CODE: c_int = 2;

type Handle = *mut c_void;
type Result<T> = std::result::Result<T, String>;

#[repr(C)]
struct Buffer(usize, *const u8);
#[repr(C)]
struct Oid(u32, *const u8);
#[repr(C)]
struct Set<T>(usize, *const T);
#[repr(C)]
struct Store(u32, *const [*const c_char; 2]);

/// Declares `Api`. Each function also takes a place for its minor status, and returns its major.
macro_rules! api {
    ($($name:ident($($argument:ty),*);)+) => {
        struct Api {
            $($name: unsafe extern "C" fn(*mut u32, $($argument),*) -> u32,)+
            _library: Library,
        }

        fn load() -> std::result::Result<Api, libloading::Error> {
            // SAFETY: the library has no special needs at loading, the types are those of its
            // header, and it stays loaded beside the pointers.
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Api { $($name: *library.get(stringify!($name))?,)+ _library: library })
            }
        }
    };
}

api! {
    gss_import_name(*const Buffer, *const Oid, *mut Handle);
    gss_display_name(Handle, *mut Buffer, *mut *const Oid);
    gss_release_name(*mut Handle);
    gss_acquire_cred_from(Handle, u32, *const Set<Oid>, c_int, *const Store, *mut Handle, Handle, *mut u32);
    gss_release_cred(*mut Handle);
    gss_accept_sec_context(*mut Handle, Handle, *const Buffer, Handle, *mut Handle, *mut *const Oid, *mut Buffer, *mut u32, *mut u32, *mut Handle);
    gss_delete_sec_context(*mut Handle, *mut Buffer);
    gss_wrap(Handle, c_int, u32, *const Buffer, *mut c_int, *mut Buffer);
    gss_unwrap(Handle, *const Buffer, *mut Buffer, *mut c_int, *mut u32);
    gss_display_status(u32, c_int, *const Oid, *mut u32, *mut Buffer);
    gss_release_buffer(*mut Buffer);
}

static API: LazyLock<Result<Api>> = LazyLock::new(|| {
    load().map_err(|error| {
        format!("cannot load {LIBRARY} ({error}); install libgssapi-krb5-2 or krb5-libs")
    })
});

impl Buffer {
    const EMPTY: Self = Self(0, null());

    fn of(bytes: &[u8]) -> Self {
        Self(bytes.len(), bytes.as_ptr())
    }
}

impl Oid {
    fn of(bytes: &'static [u8]) -> Self {
        Self(bytes.len() as u32, bytes.as_ptr())
    }
}

impl Api {
    /// # Safety
    /// `buffer` is empty, or the library filled it.
    unsafe fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.1.is_null() {
            return Vec::new();
        }
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.1, buffer.0).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }

    /// Must run on the thread of the call, which is where the library keeps its message.
    fn check(&self, major: u32, minor: u32) -> Result<()> {
        let (code, kind) = match (major, minor) {
            (0, _) => return Ok(()),
            (_, 0) => (major, MAJOR_CODE),
            _ => (minor, MINOR_CODE),
        };
        let mut text = Buffer::EMPTY;
        // SAFETY: the pointers are to locals, and a null mechanism means the default.
        let text = unsafe {
            (self.gss_display_status)(&mut 0, code, kind, null(), &mut 0, &mut text);
            self.take(text)
        };
        match String::from_utf8_lossy(&text).trim_end_matches('\0') {
            "" | "Success" => Err("the token is not valid".to_owned()),
            text => Err(text.to_owned()),
        }
    }
}

/// Which of a keytab's keys to accept tickets for.
pub(super) enum Service {
    Principal(String),
    /// Those of a service, such as `hive`, on whichever host.
    OnAnyHost(String),
}

/// The server's keys. The keytab is read for each ticket, so a new key counts at once.
pub(super) struct Credential(&'static Api, Handle);

// SAFETY: a credential belongs to no thread.
unsafe impl Send for Credential {}
// SAFETY: accepting only reads a credential, and the library locks its keytab and replay cache.
unsafe impl Sync for Credential {}

impl Credential {
    pub(super) fn acquire(service: &Service, keytab: &Path) -> Result<Self> {
        let api = API.as_ref().map_err(String::clone)?;
        let (text, kind) = match service {
            Service::Principal(name) => (Buffer::of(name.as_bytes()), Oid::of(PRINCIPAL_NAME)),
            Service::OnAnyHost(name) => (Buffer::of(name.as_bytes()), Oid::of(SERVICE_NAME)),
        };
        let keytab = CString::new([b"FILE:", keytab.as_os_str().as_bytes()].concat());
        let keytab = keytab.map_err(|error| error.to_string())?;
        let store = [c"keytab".as_ptr(), keytab.as_ptr()];
        let mechanisms = [KERBEROS, SPNEGO].map(Oid::of);
        let (mut minor, mut name, mut credential) = (0, null_mut(), Self(api, null_mut()));
        // SAFETY: every input outlives the calls, and the outputs that are null are optional.
        unsafe {
            let major = (api.gss_import_name)(&mut minor, &text, &kind, &mut name);
            api.check(major, minor)?;
            let major = (api.gss_acquire_cred_from)(
                &mut minor,
                name,
                u32::MAX,
                &Set(mechanisms.len(), mechanisms.as_ptr()),
                USAGE_ACCEPT,
                &Store(1, &store),
                &mut credential.1,
                null_mut(),
                null_mut(),
            );
            let outcome = api.check(major, minor);
            (api.gss_release_name)(&mut 0, &mut name);
            outcome.map(|()| credential)
        }
    }

    /// Kerberos needs one token from the client, so there is no second round.
    pub(super) fn accept(&self, token: &[u8]) -> Result<Accepted> {
        let api = self.0;
        let mut context = Context(api, null_mut());
        let (mut minor, mut seconds, mut client, mut mechanism) = (0, 0, null_mut(), null());
        let (mut reply, mut principal) = (Buffer::EMPTY, Buffer::EMPTY);
        // SAFETY: as above. The mechanism points into the library's static storage.
        unsafe {
            let major = (api.gss_accept_sec_context)(
                &mut minor,
                &mut context.1,
                self.1,
                &Buffer::of(token),
                null_mut(),
                &mut client,
                &mut mechanism,
                &mut reply,
                null_mut(),
                &mut seconds,
                null_mut(),
            );
            let outcome = match major {
                CONTINUE_NEEDED => Err("the client's first token holds no ticket".to_owned()),
                _ => api.check(major, minor),
            };
            if !client.is_null() {
                (api.gss_display_name)(&mut 0, client, &mut principal, null_mut());
                (api.gss_release_name)(&mut 0, &mut client);
            }
            let (reply, principal) = (api.take(reply), api.take(principal));
            outcome?;
            let mechanism = (mechanism.as_ref())
                .map(|Oid(len, bytes)| std::slice::from_raw_parts(*bytes, *len as usize));
            if !matches!(mechanism, Some(KERBEROS | MICROSOFT_KERBEROS)) {
                return Err("the client used another mechanism than Kerberos".to_owned());
            }
            Ok(Accepted {
                context,
                principal: String::from_utf8(principal).map_err(|error| error.to_string())?,
                reply,
                lifetime: Duration::from_secs(seconds.into()),
            })
        }
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        // SAFETY: the handle is null or the library's, and is not used again.
        unsafe { (self.0.gss_release_cred)(&mut 0, &mut self.1) };
    }
}

pub(super) struct Accepted {
    pub(super) context: Context,
    pub(super) principal: String,
    /// Proves the server to a client that asked for that. Otherwise empty.
    pub(super) reply: Vec<u8>,
    pub(super) lifetime: Duration,
}

/// The keys that the server shares with one client.
pub(super) struct Context(&'static Api, Handle);

// SAFETY: a context belongs to no thread, and each use of it takes `&mut self`.
unsafe impl Send for Context {}
// SAFETY: nothing can be done with `&Context`.
unsafe impl Sync for Context {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protection {
    Signed = 0,
    Encrypted = 1,
}

impl Context {
    pub(super) fn wrap(&mut self, message: &[u8], protection: Protection) -> Result<Vec<u8>> {
        let (api, input, wanted) = (self.0, Buffer::of(message), protection as c_int);
        let (mut minor, mut given, mut output) = (0, 0, Buffer::EMPTY);
        // SAFETY: the context is established, and the pointers are to locals.
        let (major, output) = unsafe {
            let major = (api.gss_wrap)(
                &mut minor,
                self.1,
                wanted,
                0,
                &input,
                &mut given,
                &mut output,
            );
            (major, api.take(output))
        };
        api.check(major, minor)?;
        protected(output, given, protection)
    }

    /// Also fails for a message that is repeated or out of order.
    pub(super) fn unwrap(&mut self, message: &[u8], protection: Protection) -> Result<Vec<u8>> {
        let (api, input) = (self.0, Buffer::of(message));
        let (mut minor, mut given, mut output) = (0, 0, Buffer::EMPTY);
        // SAFETY: as in `wrap`.
        let (major, output) = unsafe {
            let major =
                (api.gss_unwrap)(&mut minor, self.1, &input, &mut output, &mut given, &mut 0);
            (major, api.take(output))
        };
        api.check(major, minor)?;
        protected(output, given, protection)
    }
}

fn protected(message: Vec<u8>, is_encrypted: c_int, wanted: Protection) -> Result<Vec<u8>> {
    if wanted == Protection::Encrypted && is_encrypted == 0 {
        return Err("a message is not encrypted, as was agreed".to_owned());
    }
    Ok(message)
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the handle is null or the library's, and is not used again.
        unsafe { (self.0.gss_delete_sec_context)(&mut 0, &mut self.1, null_mut()) };
    }
}
