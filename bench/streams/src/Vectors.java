package baseline;

import java.nio.ByteBuffer;

/**
 * An agent's counts, changed in place in their stored bytes. They are aged to one fixed month, which
 * spares the baseline the monthly buckets that a job running for longer would need.
 */
record Vectors(ByteBuffer bytes) {
  /** The slots of good and bad, of the five levels and of the five severities. */
  static final int EXPERIENCES = 0, RATINGS = 2, REPORTS = 7, SLOTS = 12;

  private static final int RECENT = 2 * SLOTS, SERIOUS = RECENT + 1, PIECES = RECENT + 2;

  static Vectors of(byte[] stored) {
    return new Vectors(ByteBuffer.wrap(stored == null ? new byte[8 * (PIECES + 1)] : stored));
  }

  /** Adds a piece of the given age in months, or with sign -1 takes it out. */
  void add(int slot, int age, int sign) {
    bump(slot, sign);
    bump(SLOTS + slot, sign * Math.pow(2, -age / 60.0));
    bump(PIECES, sign);
    if (slot < RATINGS && age < 12) bump(RECENT, sign);
    if ((slot == REPORTS || slot == REPORTS + 1) && age < 24) bump(SERIOUS, sign);
  }

  double count(int slot) { return bytes.getDouble(8 * slot); }
  double aged(int slot) { return count(SLOTS + slot); }
  double recentExperiences() { return count(RECENT); }
  double seriousReports() { return count(SERIOUS); }
  double pieces() { return count(PIECES); }

  private void bump(int i, double by) { bytes.putDouble(8 * i, count(i) + by); }
}
