//! The place of a key in a YAML text.
//!
//! The YAML library gives places only in its errors, so this reads the text again and fails on purpose at the key.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

/// The byte offset of the key that `path` leads to through nested mappings.
pub fn key(yaml: &str, path: &[&str]) -> Option<usize> {
    let error = Mapping(path).deserialize(serde_yaml::Deserializer::from_str(yaml)).err()?;
    error.location().map(|location| location.index())
}

/// Follows the rest of the path into a mapping.
struct Mapping<'p>(&'p [&'p str]);

/// Tells whether a key is the next on the path, and fails if it is the last.
struct Key<'p>(&'p [&'p str]);

impl<'de> DeserializeSeed<'de> for Mapping<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Mapping<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(on_path) = entries.next_key_seed(Key(self.0))? {
            if on_path {
                entries.next_value_seed(Mapping(&self.0[1..]))?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<bool, E> {
        if self.0 == [key] { Err(E::custom("found")) } else { Ok(self.0.first() == Some(&key)) }
    }
}
