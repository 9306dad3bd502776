//! The queue and the record, in the database that format 1 wrote.

use std::time::Duration;

use super::files::MAIN;
use super::{State, Store, after};
use crate::config::Home;

const USED: &str = "f7f54f7c";
const DENIED: &str = "f1e5539d";
const WAITING: &str = "2ee519b4";

/// Its requests have `left` milliseconds to go.
fn format_1(left: i64) -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let database = rusqlite::Connection::open(folder.path().join(MAIN)).unwrap();
    database.execute_batch(include_str!("../../tests/stored/format-1/deskgate.sql")).unwrap();
    database.execute("UPDATE requests SET expires = ?", [super::now() + left]).unwrap();
    let store = Store::open(&Home::at(folder.path().into())).unwrap();
    (folder, store)
}

fn state(store: &Store, id: &str) -> State {
    store.request(id).unwrap().unwrap().state
}

#[test]
fn format_1_opens_whole() {
    let (_folder, store) = format_1(600_000);
    assert_eq!([USED, DENIED, WAITING].map(|id| state(&store, id)), [State::Used, State::Denied, State::Waiting]);
    let waiting = store.waiting().unwrap().pop().unwrap();
    assert_eq!(waiting.card.action, "create \"/mnt/work/ask-b\"");
    assert_eq!(waiting.arguments.unwrap()["content"], "b");
    assert_eq!(store.entries(None, 0).unwrap().len(), 7);
    assert!(store.is_marked_stopped());
    assert!(store.flags().unwrap().generation < 10, "a running server of format 1 would load its config again");
    assert!(store.accepted("/mnt/.deskgate/mine.yaml".as_ref()).unwrap().unwrap().unwrap().starts_with("rules:"));
    assert!(store.conversation("hermes", "default").unwrap().is_some());
    assert_eq!(store.rows("7f26fdd5f18f76fee9a69ae6718d01a9").unwrap().len(), 1);
}

#[test]
fn only_an_approval_can_be_used_and_by_one_process_only() {
    let (folder, store) = format_1(600_000);
    for id in [USED, DENIED, WAITING] {
        assert!(!store.redeem(id).unwrap() && !store.hold(id, Duration::from_secs(60)).unwrap());
    }
    #[expect(clippy::disallowed_methods, reason = "the test is the person")]
    let approved = [USED, DENIED, WAITING, WAITING].map(|id| store.approve(id).unwrap());
    assert_eq!(approved, [false, false, true, false]);
    let redeem = || Store::open(&Home::at(folder.path().into())).unwrap().redeem(WAITING).unwrap();
    let won = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(redeem)).map(|it| it.join().unwrap()));
    assert_eq!(won.into_iter().filter(|won| *won).count(), 1);
    assert!(store.request(WAITING).unwrap().unwrap().arguments.is_none());
}

#[test]
fn what_has_lapsed_stays_so() {
    for (stored, read) in [("waiting", State::Expired), ("approved", State::Expired), ("held", State::Stale)] {
        let (_folder, store) = format_1(0);
        store.db().unwrap().execute("UPDATE requests SET state = ? WHERE id = ?", [stored, WAITING]).unwrap();
        #[expect(clippy::disallowed_methods, reason = "the test is the person")]
        let changes = [store.approve(WAITING), store.hold(WAITING, Duration::from_secs(60)), store.redeem(WAITING)];
        assert_eq!((changes.map(Result::unwrap), state(&store, WAITING)), ([false; 3], read));
        assert!(store.live_requests().unwrap().is_empty());
    }
}

#[test]
fn a_no_takes_back_a_yes_and_lasts_for_minutes() {
    let (_folder, store) = format_1(10_000);
    store.db().unwrap().execute("UPDATE requests SET state = 'approved' WHERE id = ?", [WAITING]).unwrap();
    assert!(store.deny(WAITING, Some("No.")).unwrap() && !store.redeem(WAITING).unwrap());
    assert!(store.request(WAITING).unwrap().unwrap().expires > after(Duration::from_secs(200)));
}
