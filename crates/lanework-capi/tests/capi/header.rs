//! The header in the repository is what cbindgen writes.

use std::{env, fs, path::Path};

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    config.after_includes =
        config.after_includes.map(|text| text.replace("@VERSION@", env!("CARGO_PKG_VERSION")));
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut header);
    let path = folder.join("include/lanework.h");
    if env::var_os("LANEWORK_BLESS").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read(path).unwrap() == header,
        "lanework.h is out of date: run this test with LANEWORK_BLESS=1"
    );
}
