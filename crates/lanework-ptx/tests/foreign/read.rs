use lanework_ptx::read::{ParameterKind::*, parse};

use crate::{BY_HAND, NVCC, SAMPLES, TRITON, module};

#[test]
fn parameters_are_laid_out_as_in_c() {
    let program = parse(NVCC).unwrap();
    assert_eq!((program.version, &*program.target, program.entries.len()), ((9, 0), "sm_80", 5));
    let mixed = program.entries.iter().find(|entry| entry.name == "mixed").unwrap();
    let layout: Vec<_> =
        mixed.parameters.iter().map(|parameter| (parameter.offset, parameter.size, parameter.kind)).collect();
    assert_eq!(
        layout,
        [(0, 1, Integer), (16, 32, Bytes), (48, 8, Integer), (56, 8, Integer), (64, 4, Float)]
    );
}

#[test]
fn the_alignment_of_a_pointer_is_not_that_of_its_target() {
    let entry = &parse(TRITON).unwrap().entries[0];
    let places: Vec<_> =
        entry.parameters[3..6].iter().map(|parameter| (parameter.offset, parameter.align)).collect();
    assert_eq!((places, entry.required_block), (vec![(24, 8), (32, 4), (40, 8)], Some([32, 1, 1])));
}

#[test]
fn unusual_forms_are_read() {
    let [bare, empty, forms] = &parse(BY_HAND).unwrap().entries[..] else { panic!("three entries") };
    assert_eq!((bare.parameters.len(), empty.required_block), (0, Some([8, 4, 1])));
    assert_eq!((forms.parameters[2].offset, forms.parameters[2].kind), (12, Bits));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for text in SAMPLES {
        for saved in [
            format!("\u{feff}{text}"),
            format!("{text}\0"),
            text.replace('\n', "\r\n"),
            format!("// é\n{}", text.trim()),
        ] {
            assert_eq!(parse(&saved), parse(text));
        }
    }
}

#[test]
fn errors_name_their_line_and_cause() {
    for (text, message) in [
        (String::new(), "line 1: expected `.version`, with which PTX starts, found the end of the text"),
        (
            "\n__global__ void k() {}".into(),
            "line 2: expected `.version`, with which PTX starts, found `__global__`",
        ),
        (module(".entry k()\n{ ret;"), "line 5: this `{` is never closed; the text may be cut short"),
        (module("/* "), "line 4: this comment is never closed"),
        (module(".entry k(.param .u8 a .param .u8 b) {}"), "line 4: expected `,`, found `.param`"),
        (module(".entry k(.param .texref t) {}"), "line 4: the parameter `t` has no type of a known size"),
        (
            module(".entry k(.param .align 0 .b8 a) {}"),
            "line 4: the parameter `a` has an alignment that is no power of two",
        ),
        (
            module(".entry k(.param .b8 a[4000000000]) {}"),
            "line 4: the parameter `a` ends past the limit of 65536 bytes of parameters",
        ),
    ] {
        assert_eq!(parse(&text).unwrap_err().to_string(), message);
    }
}
