//! The same rows, however they were saved.

use serde_json::json;

use super::keep;
use crate::support::Home;

const PLAIN: &str = "name,zip,note\nZoë,01234,\"1,5; \"\"a\"\"\"\nJosé,99,\n";
const READ: &str = r#"{"name":"zoë","zip":"01234","note":"1,5; \"a\""} {"name":"josé","zip":"99","note":""}"#;

/// The rows as a dry run shows them, for a skill with named inputs and for one that takes any columns.
fn read(home: &Home, file: &str, more: &[&str]) -> [(String, String); 2] {
    let named =
        keep(home, "named", "L2", &[("file.write", json!({"path": "a", "content": "{{name}}{{zip}}{{note}}"}))]);
    [&[named.as_str()][..], &["form-from-row", "--input", "window=a"]].map(|skill| {
        let said = home.said(&[&["skill", "run", "--dry-run", "--rows", file], skill, more].concat()).1;
        let rows = said.lines().filter_map(|line| Some(line.strip_prefix("row ")?.split_once(": ")?.1));
        (rows.collect::<Vec<_>>().join(" ").to_lowercase(), said)
    })
}

#[test]
fn csv_is_read_alike_however_it_was_saved() {
    let home = Home::new();
    let semicolons = "Name;ZIP;Note\r\nZoë;01234;\"1,5; \"\"a\"\"\"\r\nJosé;99;\r\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for (bytes, remark) in [
        (PLAIN.into(), ""),
        (format!("\u{feff}{semicolons}").into_bytes(), ""),
        (format!("sep=;\n{}", semicolons.replace("01234", "=\"01234\"")).into(), ""),
        (utf16("\u{feff}name\tzip\tnote\r\nZoë\t01234\t1,5; \"a\"\r\nJosé\t99\r\n"), ""),
        (encoding_rs::WINDOWS_1252.encode(semicolons).0.into(), "windows-1252"),
        (
            format!("Members, 2031\r\nExported;today\r\n;;\r\n{semicolons};;\r\n\r\n").into(),
            "row 4 is taken as the header",
        ),
        (PLAIN.replace('\n', "\r\r").into(), ""),
        (PLAIN.replacen('\n', "\n,(digits),\n", 1).into(), "row 2 gives the units"),
        (format!("```csv\n{PLAIN}```\nAnything else?\n").into(), "row 5 ends a Markdown block"),
    ] {
        home.file("rows.csv", bytes);
        for (rows, said) in read(&home, "rows.csv", &[]) {
            assert!(rows == READ && said.contains(remark), "{said}");
        }
    }
}

#[test]
fn what_is_in_doubt_is_named() {
    let home = Home::new();
    let russian = encoding_rs::WINDOWS_1251.encode("name,zip,note\nИван Петров,1,это заметка\n").0;
    for (bytes, expected) in [
        (&b"name,zip,note\nA,1,x\nB, Jr,2,y\n"[..], "row 3 has a value in column 4"),
        (b"name,zip,note\n\nA,1,\"x\nB,2,y\n", "a quote in row 3 is never closed"),
        (b"name,zip,note,name\nA,1,x,B\n", "columns 1 and 4"),
        (b"name,zip,note\nA,4.9151E+12,x\n", "lost its last digits"),
        (b"name,zip,note\nA,1,x\nTotal:,1,\n", "the sum of the rows above"),
        (b"name,zip,note\n", "no row below the header"),
        (b"", "it is empty"),
        (&russian, "--encoding windows-1251"),
    ] {
        home.file("rows.csv", bytes);
        read(&home, "rows.csv", &[]).iter().for_each(|(_, said)| assert!(said.contains(expected), "{said}"));
    }
    assert!(read(&home, "rows.csv", &["--encoding", "windows-1251"])[0].0.contains("иван петров"));
    home.file("rows.csv", "name,zipp,note\nA,1,x\n");
    assert!(
        read(&home, "rows.csv", &[])[0]
            .1
            .contains("no column is \"zip\", and no --input gives it. Did you mean \"zipp\"?")
    );
}

/// LibreOffice saves one sheet both ways.
#[test]
fn a_workbook_gives_what_its_csv_gives() {
    let home = Home::new();
    home.file("rows.fods", include_str!("../../fixtures/rows.fods"));
    for format in ["xlsx", "csv:Text - txt - csv (StarCalc):44,34,76"] {
        assert!(
            home.command(&["soffice", "--headless", "--convert-to", format, "rows.fods"])
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let expected =
        r#"{"name":"zoë","zip":"01234","note":"24.12.2031"} {"name":"josé","zip":"4915112345678","note":"0.3"}"#;
    for file in ["rows.xlsx", "rows.csv"] {
        read(&home, file, &[]).iter().for_each(|(rows, said)| assert_eq!(rows, expected, "{said}"));
    }
    assert!(read(&home, "rows.xlsx", &["--sheet", "Other"])[0].1.contains("\"Members\""));

    let skill =
        keep(&home, "note", "L2", &[("file.write", json!({"path": "names", "content": "{{name}}", "append": true}))]);
    let config = home.config(json!({"files": {"roots": ["."]}}));
    for file in ["rows.xlsx", "rows.csv", "rows.xlsx"] {
        home.succeeds(&["skill", "run", &skill, "--config", &config, "--rows", file]);
    }
    assert!(["rows.xlsx.results.csv", "rows.results.csv"].iter().all(|name| home.read(name).contains("done")));
}

#[test]
fn a_hidden_row_and_a_formula_without_its_result_do_not_run() {
    let (home, main) = (Home::new(), "http://schemas.openxmlformats.org/officeDocument/2006/relationships");
    let text = |words: &str| format!("<c t='inlineStr'><is><t>{words}</t></is></c>");
    let rows = [
        ("", text("name") + &text("zip") + &text("note")),
        ("", text("Ann") + "<c><f>2*50</f><v/></c>"),
        ("hidden='1'", text("Bob")),
        ("", text("Cy") + "<c><f>2*50</f><v>100</v></c><c t='str'><f>\"\"</f><v></v></c>"),
    ];
    let rows: String = rows.iter().map(|(more, cells)| format!("<row {more}>{cells}</row>")).collect();
    let links = |kind, target| {
        format!("<Relationships><Relationship Id='a' Type='{main}/{kind}' Target='{target}'/></Relationships>")
    };
    let mut book = zip::ZipWriter::new(std::fs::File::create(home.path("rows.xlsx")).unwrap());
    for (part, xml) in [
        ("_rels/.rels", links("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", links("worksheet", "/xl/worksheets/one.xml")),
        (
            "xl/workbook.xml",
            format!("<workbook xmlns:r='{main}'><sheets><sheet name='S' r:id='a'/></sheets></workbook>"),
        ),
        ("xl/worksheets/one.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ] {
        book.start_file(part, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut book, xml.as_bytes()).unwrap();
    }
    book.finish().unwrap();
    let [(_, said), _] = read(&home, "rows.xlsx", &[]);
    let row = |name| said.lines().find(|line| line.contains(name)).unwrap_or_else(|| panic!("{said}"));
    assert!(row("Ann").contains("invalid The formula") && row("Bob").contains("invalid The row is hidden"), "{said}");
    assert_eq!(row("Cy"), r#"row 4: {"name":"Cy","zip":"100","note":""}"#);
}
