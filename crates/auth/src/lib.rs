//! Who a client is: passwords, Kerberos, groups, proxy users and TLS.
