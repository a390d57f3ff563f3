package baseline;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * An agent's counts, changed in place in their stored bytes. They are aged to one fixed month, which
 * spares the baseline the monthly buckets that a job running for longer would need.
 *
 * <p>Runs and findings depend on the order of evidence. So a mark for each experience and each serious
 * report follows the counts: its second, its slot, and a bit for a removal.
 */
record Vectors(ByteBuffer bytes) {
  /** The slots of good and bad, of the five levels and of the five severities. */
  static final int GOOD = 0, BAD = 1, RATINGS = 2, REPORTS = 7, SLOTS = 12;

  private static final int RECENT = 2 * SLOTS, PIECES = RECENT + 1, MARKS = RECENT + 2, FIRST_MARK = RECENT + 3;

  static Vectors of(byte[] stored) {
    return new Vectors(ByteBuffer.wrap(stored == null ? new byte[8 * FIRST_MARK] : stored));
  }

  /** Adds a piece as seen from a month, or with sign -1 takes it out. The result may have new bytes. */
  Vectors add(int slot, long second, int month, int sign) {
    int age = Times.age(second, month);
    bump(slot, sign);
    bump(SLOTS + slot, sign * weight(age));
    bump(PIECES, sign);
    if (slot < RATINGS && age < 12) bump(RECENT, sign);
    return slot < RATINGS || slot == REPORTS || slot == REPORTS + 1 ? mark(second << 5 | slot << 1 | (sign < 0 ? 1 : 0)) : this;
  }

  private Vectors mark(long mark) {
    int at = 8 * (FIRST_MARK + (int) count(MARKS));
    Vectors v = at < bytes.capacity() ? this : of(Arrays.copyOf(bytes.array(), at + 256));
    v.bytes.putLong(at, mark);
    v.bump(MARKS, 1);
    return v;
  }

  static double weight(int age) { return Math.pow(2, -age / 60.0); }

  double count(int slot) { return bytes.getDouble(8 * slot); }
  double aged(int slot) { return count(SLOTS + slot); }
  double recentExperiences() { return count(RECENT); }
  double pieces() { return count(PIECES); }

  /** Returns the marks in order of time. */
  long[] marks() {
    long[] marks = new long[(int) count(MARKS)];
    bytes.asLongBuffer().get(FIRST_MARK, marks);
    Arrays.sort(marks);
    return marks;
  }

  static long secondOf(long mark) { return mark >> 5; }
  static int slotOf(long mark) { return (int) (mark >> 1 & 15); }
  static int signOf(long mark) { return (mark & 1) == 0 ? 1 : -1; }

  private void bump(int i, double by) { bytes.putDouble(8 * i, count(i) + by); }
}
