//! Folds what a toolkit reports into the one spelling that phrases are matched against: lower case, one space
//! between words, and [`BREAK`] between clauses.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Stands for any punctuation that ends a clause.
pub const BREAK: char = ',';

const QUOTES: [(char, &str); 8] =
    [('"', "\""), ('“', "”"), ('„', "“”\""), ('”', "”"), ('«', "»"), ('»', "«»"), ('「', "」"), ('‘', "’")];

/// Whether the script puts no reliable space between words, so that a word can start at any letter.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Whether `c` is a letter of a script that no built-in language is written in.
pub fn is_foreign(c: char) -> bool {
    let latin_greek_cyrillic = matches!(c, '\0'..='\u{52f}' | '\u{1e00}'..='\u{1fff}');
    let hebrew_arabic_devanagari = matches!(c, '\u{590}'..='\u{6ff}' | '\u{900}'..='\u{97f}');
    c.is_alphabetic() && !latin_greek_cyrillic && !hebrew_arabic_devanagari && !is_unspaced(c)
}

/// Whether a word can start or end at byte `at` of folded text.
pub fn is_boundary(text: &str, at: usize) -> bool {
    let Some((before, after)) = text.split_at_checked(at) else { return false };
    let parts = |c: Option<char>| c.is_none_or(|c| c == ' ' || c == BREAK || is_unspaced(c));
    parts(before.chars().next_back()) || parts(after.chars().next())
}

/// The first `chars` characters of `text`.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).and_then(|(at, _)| text.get(..at)).unwrap_or(text)
}

/// Folds a label, without the shortcut, mnemonic and repetition that toolkits add to it.
pub fn fold_label(label: &str) -> String {
    let name = label.trim_start().split('\t').next().unwrap_or_default();
    let words: Vec<&str> = name.split(' ').filter(|word| !is_shortcut(word)).collect();
    let folded = fold(&words.join(" "));
    match folded.split_at_checked(folded.len() / 2) {
        // GTK 4 names a button by its label and then by its child's.
        Some((first, second))
            if first == second.trim_start_matches([' ', BREAK]) && is_boundary(&folded, first.len()) =>
        {
            first.to_owned()
        }
        _ => folded,
    }
}

fn is_shortcut(word: &str) -> bool {
    const MODIFIERS: [&str; 10] =
        ["ctrl", "control", "alt", "shift", "super", "meta", "cmd", "strg", "umschalt", "maj"];
    let word = word.trim_start_matches(['(', '[']);
    word.starts_with(['⌘', '⌥', '⇧', '⌃'])
        || word.split_once('+').is_some_and(|(first, _)| MODIFIERS.iter().any(|name| first.eq_ignore_ascii_case(name)))
}

/// Replaces each quoted name with a digit: a file called "Delete me" or "filter" says nothing about the action.
pub fn without_names(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let closers = QUOTES.iter().find(|(open, _)| *open == c).map(|(_, closers)| *closers);
        match closers.and_then(|closers| head(chars.as_str(), 120).split_once(|c| closers.contains(c))) {
            Some((name, _)) if !name.contains(['\n', '?']) => {
                chars.nth(name.chars().count());
                out.push_str(" 0 ");
            }
            _ => out.push(c),
        }
    }
    out
}

/// The label without the name of a product, if it has one: a word with a capital inside ("KeePassXC"), or a
/// capitalised Latin word beside another script ("Закрыть Firefox").
pub fn without_product(label: &str) -> Option<String> {
    let label = label.split('\t').next().unwrap_or_default().replace(['_', '&'], "");
    let other_script = label.contains(|c| is_unspaced(c) || ('\u{370}'..'\u{1e00}').contains(&c));
    let mut words = label.split(|c: char| is_unspaced(c) || !(c.is_alphanumeric() || "-'’".contains(c)));
    let name = words.find(|word| {
        // "HTML-fil" and "Wi-Fi" are no names.
        let letters = word.chars().take_while(|c| *c != '-');
        let has_capital = letters.clone().skip(usize::from(!other_script)).any(|c| c.is_ascii_uppercase());
        has_capital && letters.filter(char::is_ascii_lowercase).count() > 1
    })?;
    Some(label.replacen(name, " ", 1))
}

/// The words of a label that is one word with capitals inside: "deleteAccount".
pub fn without_humps(label: &str) -> Option<String> {
    if !label.chars().all(char::is_alphabetic) {
        return None;
    }
    let mut out = String::with_capacity(label.len());
    for c in label.chars() {
        if c.is_uppercase() && out.ends_with(char::is_lowercase) {
            out.push(' ');
        }
        out.push(c);
    }
    (out != label).then_some(out)
}

/// The label without a lone letter before its first capital: an icon font's glyph ("x Remove") or a stray mnemonic.
pub fn without_glyph(label: &str) -> Option<String> {
    let unmarked = label.trim_start_matches(['_', '&']);
    // "A Remover" is Portuguese for "Removing".
    let rest =
        unmarked.strip_prefix(|c: char| c.is_ascii_alphabetic() && !matches!(c, 'a' | 'A'))?.strip_prefix(' ')?;
    rest.starts_with(char::is_uppercase).then(|| rest.to_owned())
}

/// Folds any text.
pub fn fold(text: &str) -> String {
    let chars = letters(text);
    let mut out = String::with_capacity(text.len());
    let mut gap = None;
    let mut rest = chars.as_slice();
    let mut previous = ' ';
    while let [c, tail @ ..] = rest {
        rest = tail;
        let next = tail.first().copied().unwrap_or(' ');
        match (*c, tail) {
            // A mnemonic in brackets, as scripts without Latin letters need.
            ('(', [key, ')', after @ ..] | ['_' | '&' | '~', key, ')', after @ ..]) if key.is_ascii_alphanumeric() => {
                rest = after;
                gap = gap.or(Some(' '));
            }
            ('_' | '&' | '~', _) if is_letter(next) => continue,
            // A file name, an address or a number is one word.
            ('.', _) if previous.is_ascii_alphanumeric() && next.is_ascii_alphanumeric() => out.push('.'),
            // "Ein-/ausschalten" is one verb.
            ('/', _) if previous == '-' => {}
            ('-', _) if previous == ' ' && next == ' ' => gap = Some(BREAK),
            (',' | '.' | ':' | ';' | '!' | '?' | '(' | ')' | '[' | ']' | '/' | '|' | '&' | '+' | '\n', _)
            | ('–' | '—' | '。' | '、' | '،' | '؟' | '।' | '•', _) => gap = Some(BREAK),
            ('$' | '€' | '£' | '¥' | '₹' | '₽' | '₩' | '₺' | '₴' | '₪', _) => {
                push(&mut out, gap.or(Some(' ')), '¤');
                gap = Some(' ');
            }
            (c, _) if is_letter(c) => push(&mut out, gap.take(), c),
            _ => gap = gap.or(Some(' ')),
        }
        previous = *c;
    }
    out
}

/// Appends `c` after `gap`. Spaces beside an unspaced script are dropped, as writers of Korean disagree about them.
pub fn push(out: &mut String, gap: Option<char>, c: char) {
    if let (Some(gap), Some(last)) = (gap, out.chars().next_back())
        && (gap == BREAK || !(is_unspaced(last) || is_unspaced(c)))
    {
        out.push(gap);
    }
    out.push(c);
}

pub fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)))
}

/// The characters of `text` in lower case, without invisible marks and without the differences that writers of a
/// language do not keep to.
pub fn letters(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return text.to_ascii_lowercase().chars().collect();
    }
    let visible = text.chars().filter(|c| !is_ignored(*c));
    visible.nfkc().flat_map(char::to_lowercase).filter(|c| !is_ignored(*c)).map(plain).collect()
}

fn is_ignored(c: char) -> bool {
    let invisible = matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{20e3}');
    let vowel_point = matches!(c, '\u{591}'..='\u{5bd}' | '\u{5bf}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}');
    // The dot that lowering a Turkish İ leaves, the Arabic stretching stroke, the Devanagari nukta.
    invisible || vowel_point || matches!(c, '\u{307}' | '\u{640}' | '\u{93c}')
}

fn plain(c: char) -> char {
    match c {
        'ı' => 'i',
        'ș' => 'ş',
        'ț' => 'ţ',
        'ё' => 'е',
        'ά' => 'α',
        'έ' => 'ε',
        'ή' => 'η',
        'ί' => 'ι',
        'ό' => 'ο',
        'ύ' => 'υ',
        'ώ' => 'ω',
        'ς' => 'σ',
        'أ' | 'إ' | 'آ' => 'ا',
        'ی' | 'ى' => 'ي',
        'ک' => 'ك',
        'ँ' => 'ं',
        'ʼ' => '\'',
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_lose_their_decoration() {
        for (label, folded) in [
            ("_Delete…", "delete"),
            ("Dele&te...", "delete"),
            ("~Delete\tDel", "delete"),
            ("Quit Ctrl+Q", "quit"),
            ("_Discard Discard", "discard"),
            ("削除(_D) 削除(D)", "削除"),
            ("删除（Ｄ）…", "删除"),
            ("ＤＥＬＥＴＥ", "delete"),
            ("🗑️ De\u{200b}lete\u{200f}", "delete"),
            ("Don’t Save", "don t save"),
            ("Save & Quit", "save,quit"),
            ("SİL", "sil"),
            ("ΔΙΑΓΡΑΦΉ", "διαγραφη"),
            ("اِحْذِفْ", "احذف"),
            ("저장 안 함", "저장안함"),
            ("Pay $9.99", "pay ¤ 9.99"),
            ("murmur", "murmur"),
        ] {
            assert_eq!(fold_label(label), folded, "{label}");
        }
    }

    #[test]
    fn quoted_names_are_blanked() {
        assert_eq!(fold(&without_names("Open “Delete me” or «x»")), "open 0 or 0");
        assert_eq!(without_names("a 3.5\" disk"), "a 3.5\" disk");
    }
}
