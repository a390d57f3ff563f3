package baseline;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Lists that only grow, in a store that need not be sorted. A list's name holds its newest page, after
 * the number of older ones. The record cache joins many additions into one write of the changelog.
 */
record Lists(KeyValueStore<Bytes, byte[]> store) {
  private static final int PAGE_BYTES = 512;

  void add(byte[] name, byte[] item) {
    byte[] page = store.get(Bytes.wrap(name));
    if (page == null) {
      page = new byte[4];
    } else if (page.length > PAGE_BYTES) {
      int older = ByteBuffer.wrap(page).getInt();
      store.put(pageKey(name, older), page);
      page = ByteBuffer.allocate(4).putInt(older + 1).array();
    }
    store.put(Bytes.wrap(name), append(page, item));
  }

  List<byte[]> all(byte[] name) {
    byte[] newest = store.get(Bytes.wrap(name));
    List<byte[]> items = items(newest, 4);
    for (int n = ByteBuffer.wrap(newest).getInt(); n > 0; n--) items.addAll(items(store.get(pageKey(name, n - 1)), 4));
    return items;
  }

  static Bytes pageKey(byte[] name, int page) {
    return Bytes.wrap(ByteBuffer.allocate(name.length + 5).put(name).put((byte) 0).putInt(page).array());
  }

  /** Returns a page with one more item, after its length. */
  static byte[] append(byte[] page, byte[] item) {
    return ByteBuffer.allocate(page.length + 2 + item.length).put(page).putShort((short) item.length).put(item).array();
  }

  static List<byte[]> items(byte[] page, int from) {
    List<byte[]> items = new ArrayList<>();
    for (int at = from; at < page.length; at += 2 + length(page, at)) items.add(Arrays.copyOfRange(page, at + 2, at + 2 + length(page, at)));
    return items;
  }

  static int length(byte[] page, int at) { return (page[at] & 0xff) << 8 | page[at + 1] & 0xff; }
}
