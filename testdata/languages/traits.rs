// Rust: trait objects, generics, a `match` that becomes a jump table, and threads, with all of the
// standard library instrumented too.
//@ build: rustc -Copt-level=2 {,-Csymbol-mangling-version=v0 -Crelocation-model=static}
//@ build: rustc -Copt-level=0
//@ flags: --edition=2024 --crate-name=app
//@ calls: app::main = 1
//@ calls: app::worker = 2
//@ calls: app::worker > app::evaluate = 120
//@ calls: app::worker > <app::Square as app::Shape>::area = 120
//@ calls: app::main > <app::cold::Store as app::Shape>::area = 1
use std::hint::black_box;

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);

impl Shape for Square {
    #[inline(never)]
    fn area(&self) -> u64 {
        black_box(self.0) * self.0
    }
}

// The symbol of this method holds `.cold.`, as that of a function's cold part does.
mod cold {
    pub struct Store(pub u64);

    impl super::Shape for Store {
        #[inline(never)]
        fn area(&self) -> u64 {
            super::black_box(self.0) + 9
        }
    }
}

#[inline(never)]
fn evaluate(operation: u64, n: u64) -> u64 {
    match black_box(operation) {
        0 => n + 1,
        1 => n * 3,
        2 => n / 2,
        3 => n ^ 0x55,
        4 => n % 7,
        _ => n,
    }
}

#[inline(never)]
fn worker() -> u64 {
    let mut total = 0;
    for n in 0..60 {
        let square = Square(evaluate(n % 6, n));
        total += black_box(&square as &dyn Shape).area();
    }
    total
}

fn main() {
    println!("{}", black_box(&cold::Store(3) as &dyn Shape).area());
    let other = std::thread::spawn(worker);
    println!("{} {}", worker(), other.join().unwrap());
}
