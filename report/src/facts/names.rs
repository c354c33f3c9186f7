//! The names under which the outputs show a call's facts.

/// The messages of a call that are listed one by one. The others count only in its totals.
pub(super) const MOST_LISTED: usize = 8;

macro_rules! names {
    ($($single:ident = $text:literal,)* [$($end:literal),*]) => {
        pub(super) enum Single { $($single,)* FirstListed }

        const NAMES: [&str; Single::FirstListed as usize + 5 * MOST_LISTED] = [
            $($text,)*
            $(
                concat!("peer", $end),
                concat!("world_peer", $end),
                concat!("tag", $end),
                concat!("communicator", $end),
                concat!("bytes", $end),
            )*
        ];
    };
}

names! {
    Root = "root",
    MessagesSent = "messages_sent",
    MessagesReceived = "messages_received",
    BytesSent = "bytes_sent",
    BytesReceived = "bytes_received",
    Cancelled = "cancelled",
    Object = "object",
    SecondObject = "object_2",
    Error = "error",
    Region = "region",
    TeamThread = "team_thread",
    Barrier = "barrier",
    Launched = "corr_id",
    Awaited = "awaited_corr_id",
    Follows = "after_corr_id",
    // The ends of the names of the listed messages.
    ["", "_2", "_3", "_4", "_5", "_6", "_7", "_8"]
}

/// The name of one of a call's values.
#[derive(Clone, Copy)]
pub struct Name(u8);

impl Name {
    pub const COUNT: usize = NAMES.len();

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Below [`Self::COUNT`].
    pub fn index(self) -> u8 {
        self.0
    }

    pub fn text(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }

    pub(super) fn of_message(place: usize) -> [Self; 5] {
        std::array::from_fn(|part| Self((Single::FirstListed as usize + 5 * place + part) as u8))
    }
}

impl From<Single> for Name {
    fn from(single: Single) -> Self {
        Self(single as u8)
    }
}
