//! The local time of launch.
//!
//! `localtime_r` is out of bounds: glibc reads `TZ` at its first call only, so a call of ours would
//! change the answers of a program that sets `TZ` later. It also uses the program's `malloc`.

use std::ffi::CString;
use std::time::{SystemTime, UNIX_EPOCH};

use tz::{TimeZone, UtcDateTime};

/// A moment, with the time zone that it was seen in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchTime {
    /// Seconds since 1970, UTC.
    pub unix_seconds: i64,
    /// Seconds that local time is ahead of UTC.
    pub utc_offset: i32,
}

impl LaunchTime {
    /// Now, in the zone that this value of `TZ` stands for.
    pub(crate) fn now(zone: Option<&str>) -> Self {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let unix_seconds = since_1970.as_secs().cast_signed();
        let zone = zone.map_or_else(TimeZone::local, TimeZone::from_posix_tz).ok();
        let offset =
            |zone: TimeZone| Some(zone.find_local_time_type(unix_seconds).ok()?.ut_offset());
        Self { unix_seconds, utc_offset: zone.and_then(offset).unwrap_or(0) }
    }

    /// The local time in a `strftime` format. It is empty if that comes to more than a file's name
    /// can hold.
    pub fn format(self, format: &str) -> String {
        let local_seconds = self.unix_seconds.saturating_add(self.utc_offset.into());
        // For `%s`, strftime would consult the time zone.
        let seconds = self.unix_seconds.to_string();
        let pieces: Vec<_> =
            format.split("%%").map(|piece| piece.replace("%s", &seconds)).collect();
        let (Ok(local), Ok(format)) =
            (UtcDateTime::from_timespec(local_seconds, 0), CString::new(pieces.join("%%")))
        else {
            return String::new();
        };
        let minutes = self.utc_offset / 60;
        let zone = format!("{:+05}\0", minutes / 60 * 100 + minutes % 60);
        let time = libc::tm {
            tm_sec: local.second().into(),
            tm_min: local.minute().into(),
            tm_hour: local.hour().into(),
            tm_mday: local.month_day().into(),
            tm_mon: i32::from(local.month()) - 1,
            tm_year: local.year().saturating_sub(1900),
            tm_wday: local.week_day().into(),
            tm_yday: local.year_day().into(),
            tm_isdst: 0,
            tm_gmtoff: self.utc_offset.into(),
            tm_zone: zone.as_ptr().cast(),
        };
        let mut text = [0u8; 256];
        // SAFETY: the buffer has the length given; `format` and `zone` end in a zero byte.
        let length =
            unsafe { libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &time) };
        String::from_utf8_lossy(&text[..length]).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_in_the_zone_of_the_launch() {
        let time = LaunchTime { unix_seconds: 1_741_060_800, utc_offset: -(4 * 3600 + 1800) };
        assert_eq!(time.format("%F_%H.%M"), "2025-03-03_23.30");
        assert_eq!(time.format("%s %%s %z %Z %j"), "1741060800 %s -0430 -0430 062");
    }

    #[test]
    fn reads_the_zone_from_tz() {
        assert_eq!(LaunchTime::now(Some("IST-5:30")).utc_offset, 19_800);
        assert_eq!(LaunchTime::now(Some("")).utc_offset, 0);
    }
}
