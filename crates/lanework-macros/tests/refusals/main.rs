//! Unsupported syntax gets one compile error, at its own span, that says what to write instead.
//!
//! After changing a message, run this test with `TRYBUILD=overwrite` and read the difference.

#[test]
fn unsupported_syntax_gets_one_error_with_a_remedy() {
    trybuild::TestCases::new().compile_fail("tests/refusals/cases/*.rs");
}
