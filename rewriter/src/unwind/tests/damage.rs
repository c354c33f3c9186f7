//! Damaged tables are refused or carried over, and never cause a panic.

use super::*;

#[test]
fn a_function_that_passes_its_checks_can_be_cloned() {
    let (mut refused, mut cloned) = (0, 0);
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(seed);
        let len = rng.u32(1..60);
        let lsda = call_sites::random_lsda(rng, len);
        let mut old = OldTables::new(&mut rng.fork(), len, lsda, |out, addresses| {
            rules::put_random_program(rng, out, addresses, len);
        });
        for _ in 0..rng.u32(1..4) {
            let bytes = if rng.bool() { &mut old.eh_frame } else { &mut old.lsda };
            let (at, any) = (rng.usize(..bytes.len()), rng.u8(..));
            let end = bytes.len().min(at + rng.choice([1, 1, 1, 4, 10]).unwrap());
            bytes[at..end].fill(rng.choice([0, 0x7f, 0x80, 0xff, any, any]).unwrap());
        }
        let usable = old.frames().ok().and_then(|frames| {
            let fde = *frames.containing(OldAddress(OLD_CODE))?;
            frames.unwinding(&fde).ok().map(|_| fde)
        });
        let Some(fde) = usable else {
            refused += 1;
            continue;
        };
        let piece = random_clone(rng, len.min((fde.end - fde.start) as u32));
        match old.rewrite(&[piece], |_, pad| Some(pad.0 as u32 & 0xffff)) {
            Ok(_) => cloned += 1,
            Err(UnwindError::OutOfReach(_)) => refused += 1,
            Err(other) => panic!("seed {seed}: {other}"),
        }
    }
    assert!(refused > 2000 && cloned > 2000, "{refused} refused, {cloned} cloned");
}
