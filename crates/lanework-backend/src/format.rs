//! Rust's formatting, with the options known only at run time.

use lanework_ir::{Constant, FloatFormat, Format, FormatPiece, NumberStyle, Type};

/// The text of `format`, given the bits of its values.
pub fn render(format: &Format, values: &[u64]) -> String {
    let mut values = values.iter().copied();
    let mut text = String::new();
    for piece in &format.pieces {
        match piece {
            FormatPiece::Text(plain) => text += plain,
            FormatPiece::Value { ty, style, options } => {
                let value = Constant::from_bits(*ty, values.next().unwrap_or(0));
                text += &FormatSpec::parse(options).show(value, *style);
            }
        }
    }
    text
}

/// `[[fill]align][sign][#][0][width][.precision]`
#[derive(Default)]
struct FormatSpec {
    fill: Option<char>,
    align: Option<char>,
    plus: bool,
    alternate: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
}

impl FormatSpec {
    fn parse(mut text: &str) -> Self {
        let mut options = Self::default();
        let mut chars = text.chars();
        match (chars.next(), chars.next()) {
            (fill, align @ Some('<' | '^' | '>')) => {
                (options.fill, options.align, text) = (fill, align, chars.as_str());
            }
            (align @ Some('<' | '^' | '>'), _) => (options.align, text) = (align, &text[1..]),
            _ => {}
        }
        let mut flag = |letter| text.strip_prefix(letter).map(|rest| text = rest).is_some();
        options.plus = flag('+');
        flag('-');
        options.alternate = flag('#');
        options.zeros = flag('0');
        let (width, precision) = text.split_once('.').unwrap_or((text, ""));
        // Rust's own limit is that of a `u16`, and its exponent form needs one digit of that.
        let number = |digits: &str| digits.parse::<u16>().ok().map(|n| usize::from(n.min(u16::MAX - 1)));
        options.width = number(width).unwrap_or(0);
        options.precision = number(precision);
        options
    }

    fn show(&self, value: Constant, style: NumberStyle) -> String {
        macro_rules! decimal {
            ($x:expr) => {
                match (style, self.precision) {
                    (NumberStyle::LowerExp, None) => format!("{:e}", $x),
                    (NumberStyle::LowerExp, Some(digits)) => format!("{:.digits$e}", $x),
                    (NumberStyle::UpperExp, None) => format!("{:E}", $x),
                    (NumberStyle::UpperExp, Some(digits)) => format!("{:.digits$E}", $x),
                    (NumberStyle::Debug, None) => format!("{:?}", $x),
                    (_, None) => format!("{}", $x),
                    (_, Some(digits)) => format!("{:.digits$}", $x),
                }
            };
        }
        let bits = value.bits();
        let (prefix, digits) = match (value.ty().float_format(), style) {
            _ if value.ty() == Type::Bool => {
                return self.pad(&format!("{:.*}", self.precision.unwrap_or(5), bits != 0), '<');
            }
            (Some(FloatFormat::F32), _) => ("", decimal!(f32::from_bits(bits as u32))),
            (Some(FloatFormat::F64), _) => ("", decimal!(f64::from_bits(bits))),
            (None, NumberStyle::LowerHex) => ("0x", format!("{bits:x}")),
            (None, NumberStyle::UpperHex) => ("0x", format!("{bits:X}")),
            (None, NumberStyle::Octal) => ("0o", format!("{bits:o}")),
            (None, NumberStyle::Binary) => ("0b", format!("{bits:b}")),
            (None, _) => ("", decimal!(value.integer())),
        };
        self.number(if self.alternate { prefix } else { "" }, &digits)
    }

    fn number(&self, prefix: &str, digits: &str) -> String {
        let (sign, digits) = match digits.strip_prefix('-') {
            Some(magnitude) => ("-", magnitude),
            None => (if self.plus && digits != "NaN" { "+" } else { "" }, digits),
        };
        let width = if self.zeros { self.width.saturating_sub(sign.len() + prefix.len()) } else { 0 };
        self.pad(&format!("{sign}{prefix}{digits:0>width$}"), '>')
    }

    fn pad(&self, text: &str, usual: char) -> String {
        let spare = self.width.saturating_sub(text.len());
        let before = match self.align.unwrap_or(usual) {
            '<' => 0,
            '^' => spare / 2,
            _ => spare,
        };
        let fill = self.fill.unwrap_or(' ').to_string();
        fill.repeat(before) + text + &fill.repeat(spare - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! same_as_rust {
        ($style:ident $letter:literal, $values:expr) => {
            same_as_rust!($style $letter, $values; "" "8" "<8" "é^9" "+" "+08" "#" "#012" ".0" ">+12.3" "<07.2" "0<5")
        };
        ($style:ident $letter:literal, $values:expr; $($options:literal)*) => {
            for value in $values {$(
                let ours = FormatSpec::parse($options).show(value.into(), NumberStyle::$style);
                assert_eq!(ours, format!(concat!("{:", $options, $letter, "}"), value), "{}", $options);
            )*}
        };
    }

    #[test]
    fn values_read_as_rust_shows_them() {
        let floats = [0.0, -0.0, 1.5, -2.25e-9, 1e21, f64::NAN, f64::NEG_INFINITY];
        same_as_rust!(Display "", floats);
        same_as_rust!(Debug "?", floats);
        same_as_rust!(LowerExp "e", floats);
        same_as_rust!(Display "", [0.1f32, f32::MAX]);
        same_as_rust!(Display "", [true, false]);
        same_as_rust!(Display "", [0, -7, i64::MIN]);
        same_as_rust!(UpperExp "E", [1200u32, 7]);
        same_as_rust!(LowerHex "x", [-1i8, 10]);
        same_as_rust!(UpperHex "X", [u64::MAX]);
        same_as_rust!(Octal "o", [9u16]);
        same_as_rust!(Binary "b", [-3i16]);
    }
}
