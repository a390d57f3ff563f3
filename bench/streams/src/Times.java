package baseline;

import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.time.LocalDate;

/** Times in UTC, and months counted from the year 0. */
final class Times {
  /** Reads the current token, such as 2026-12-31T23:59:59.25Z, several times as fast as Instant.parse. */
  static long millis(JsonParser p) throws IOException {
    char[] c = p.getTextCharacters();
    int at = p.getTextOffset();
    long days = LocalDate.of(100 * two(c, at) + two(c, at + 2), two(c, at + 5), two(c, at + 8)).toEpochDay();
    long time = ((days * 24 + two(c, at + 11)) * 60 + two(c, at + 14)) * 60 + two(c, at + 17);
    for (int i = 20; i < 23; i++) time = 10 * time + (i < p.getTextLength() - 1 ? c[at + i] - '0' : 0);
    return time;
  }

  private static int two(char[] c, int at) { return 10 * (c[at] - '0') + c[at + 1] - '0'; }

  static int monthOf(long second) {
    LocalDate day = LocalDate.ofEpochDay(Math.floorDiv(second, 86400));
    return 12 * day.getYear() + day.getMonthValue();
  }

  static int age(long second, int month) { return Math.max(0, month - monthOf(second)); }
}
