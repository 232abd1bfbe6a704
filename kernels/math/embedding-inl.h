// Which ids have a row. See scalar-inl.h for how this folder is used.

SB_MATH bool HasRow(const Lookups& lookups, int32_t id) {
  return id != lookups.padding && id >= 0 && id < lookups.vocabulary;
}

// What an id without a row reads as.
SB_MATH float MissingRow(const Lookups& lookups, int32_t id) {
  return id == lookups.padding ? 0 : NAN;
}
