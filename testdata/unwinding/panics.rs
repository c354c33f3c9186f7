// Rust panics drop what they pass, are caught, resumed, and end a thread.
//@ flags: --crate-name=app
//@ calls: app::middle = 5
//@ calls: app::middle > app::fails = 5
//@ calls: app::clean_up = 5
//@ calls: app::main > app::after = 4
//@ stdout: resumed: true\scleanup 7\sthread: true
use std::hint::black_box;
use std::panic;

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        clean_up(self.0);
    }
}

#[inline(never)]
fn clean_up(n: u32) {
    println!("cleanup {n}");
}

#[inline(never)]
fn fails(n: u32) -> u32 {
    assert!(black_box(n) % 2 == 0);
    n
}

#[inline(never)]
fn middle(n: u32) -> u32 {
    let _guard = Guard(n);
    fails(n) + 1
}

#[inline(never)]
fn after(result: Option<u32>) {
    println!("{result:?}");
}

#[inline(never)]
fn main() {
    panic::set_hook(Box::new(|_| {}));
    for n in 0..4 {
        after(panic::catch_unwind(|| middle(black_box(n))).ok());
    }
    let resumed = panic::catch_unwind(|| {
        if let Err(payload) = panic::catch_unwind(|| fails(black_box(1))) {
            panic::resume_unwind(payload);
        }
    });
    println!("resumed: {}", resumed.is_err());
    println!("thread: {}", std::thread::spawn(|| middle(black_box(7))).join().is_err());
}
