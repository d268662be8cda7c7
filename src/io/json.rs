//! The records of JSON Lines.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_bytes::ByteBuf;
use serde_json::value::RawValue;

use super::lines::without_mark;

type Members<'a> = HashMap<Cow<'a, str>, &'a RawValue>;

/// The text in the member `name` of the record on `line`, in which a dot may lead into an object.
/// `null` is blank.
pub(super) fn field<'a>(line: &'a str, name: &str) -> Result<Cow<'a, str>, String> {
    match parse(line) {
        Ok(members) => text_of(&members, name),
        Err(_) => Ok(text_of(&parse(&without_nan(line))?, name)?.into_owned().into()),
    }
}

/// The JSON of the member `name` of the record on `line`.
pub(super) fn member(line: &str, name: &str) -> Result<String, String> {
    let get = |line: &str| Ok(value_of(&parse(line)?, name)?.to_owned());
    get(line).or_else(|_: String| get(&without_nan(line)))
}

/// Whether the record on `line` has a member called `name`.
pub(crate) fn has_member(line: &str, name: &str) -> bool {
    // Without an escape, a name can only be spelled as itself.
    let has_short_escape = |c: char| c.is_control() || r#""\/"#.contains(c);
    let escape = if name.contains(has_short_escape) { r"\" } else { r"\u" };
    if !line.contains(name) && !line.contains(escape) {
        return false;
    }
    let has = |line: &str| parse(line).map(|members| members.contains_key(name));
    has(line).or_else(|_| has(&without_nan(line))).unwrap_or(false)
}

/// `text` as a JSON string that any encoding can hold.
pub(crate) fn ascii_string(text: &str) -> String {
    let mut json = String::from('"');
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') if !b"\"\\".contains(&byte) => json.push(byte.into()),
            _ => json += &format!("\\u{unit:04x}"),
        }
    }
    json + "\""
}

fn parse(line: &str) -> Result<Members<'_>, String> {
    serde_json::from_str(without_mark(line)).map_err(|error| {
        format!("not a JSON object (column {}); --field needs one on each line", error.column())
    })
}

fn value_of<'a>(members: &Members<'a>, name: &str) -> Result<&'a str, String> {
    nested(members, name).ok_or_else(|| format!("the record has no field '{name}'"))
}

fn nested<'a>(members: &Members<'a>, name: &str) -> Option<&'a str> {
    members.get(name).map(|value| value.get()).or_else(|| {
        name.match_indices('.').find_map(|(dot, _)| match members.get(&name[..dot])?.get() {
            "null" => Some("null"),
            outer => nested(&parse(outer).ok()?, &name[dot + 1..]),
        })
    })
}

fn text_of<'a>(members: &Members<'a>, name: &str) -> Result<Cow<'a, str>, String> {
    let value = value_of(members, name)?;
    let not_text = || format!("'{name}' is not a valid string");
    if value == "null" {
        return Ok("".into());
    }
    let quoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let quoted = quoted.ok_or_else(not_text)?;
    if !quoted.contains('\\') {
        return Ok(quoted.into());
    }
    // As bytes, because half of a surrogate pair is valid JSON but not valid text.
    let bytes: ByteBuf = serde_json::from_str(value).map_err(|_| not_text())?;
    let text = String::from_utf8(bytes.into_vec());
    Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()).into())
}

/// `line` with JSON values in place of the `NaN` and `Infinity` that Python writes. NaN marks a
/// missing value there, so it becomes `null`.
fn without_nan(line: &str) -> String {
    let mut json = String::with_capacity(line.len());
    let mut in_string = false;
    for part in line.split_inclusive('"') {
        if in_string {
            json.push_str(part);
            let backslashes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\');
            in_string = backslashes.count() % 2 == 1;
        } else {
            json.push_str(&part.replace("NaN", "null").replace("Infinity", "1e999"));
            in_string = true;
        }
    }
    json
}
