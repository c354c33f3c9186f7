//! `_Fork`: the one way to fork through libc that runs no `atfork` handler.

use super::before;

before! { HOOKS:
    c"_Fork" => crate::coverage::before_fork,
}
