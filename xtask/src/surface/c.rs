//! The C interface, from its header. A test of `lanework-capi` ties the header to the library.

/// A line for each declaration, and for each constant of an enum, so that a new one reads as an addition.
pub fn declarations(header: &str) -> Vec<String> {
    let code = header.split_once("*/").map_or(header, |(_, code)| code);
    let (mut declarations, mut open) = (Vec::new(), String::new());
    for line in code.lines().map(str::trim) {
        let is_constant = line.starts_with("LANEWORK_") && line.contains(" = ");
        if line.starts_with("#define LANEWORK_VERSION ") {
            declarations.push("#define LANEWORK_VERSION".to_owned());
        } else if is_constant || line.starts_with("#define") && line.split(' ').count() > 2 {
            declarations.push(line.trim_end_matches(',').to_owned());
        } else if !["//", "#", "extern \"C\"", "}  //"].iter().any(|start| line.starts_with(start)) {
            open = format!("{open} {line}");
            if line.ends_with(';') && open.matches('{').count() == open.matches('}').count() {
                declarations.push(std::mem::take(&mut open).trim().to_owned());
            }
        }
    }
    declarations
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_and_line_breaks_do_not_count() {
        let header = "/* A title. */\n#define GUARD\ntypedef enum E {\n  // One.\n  LANEWORK_A = 1,\n} E;\n\n\
                      typedef struct S {\n  int a;\n  int b;\n} S;\nextern \"C\" {\nint f(int x,\n      int y);\n";
        assert_eq!(
            super::declarations(header),
            [
                "LANEWORK_A = 1",
                "typedef enum E { } E;",
                "typedef struct S { int a; int b; } S;",
                "int f(int x, int y);"
            ]
        );
    }
}
