//! Keeps the answers of costly look-ups. The ranks of a job run one program, and so ask the same.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Before this, every memo stays empty: the export of one process would never ask twice.
pub fn expect_repetition() {
    IS_IN_USE.store(true, Relaxed);
}

/// Only for answers that depend on nothing but their keys.
pub struct Memo<K, V>(RwLock<FxHashMap<K, V>>);

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub const fn new() -> Self {
        Self(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn answer<Q>(&self, key: &Q, look_up: impl FnOnce() -> V) -> V
    where
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        if !IS_IN_USE.load(Relaxed) {
            return look_up();
        }
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned();
        known.unwrap_or_else(|| {
            let (answer, key) = (look_up(), key.to_owned());
            self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, answer.clone());
            answer
        })
    }
}
