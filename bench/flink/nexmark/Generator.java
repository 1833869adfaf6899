import java.nio.charset.StandardCharsets;
import java.util.function.IntFunction;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.BoxedWrapperRowData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;

/** The events of ../../nexmark/events.go, draw for draw, in rows that are reused. */
final class Generator {
    private static final long START = 1_735_775_990_000L;
    private static final int PER_MILLI = 10, ROUND = 50, AUCTIONS_PER_ROUND = 3;
    private static final int FIRST_ID = 1000, HOT_SPAN = 100, LEAD = 10, OPEN_AUCTIONS = 100, ACTIVE_PEOPLE = 1000;
    private static final int LONGEST_AUCTION = 2 * OPEN_AUCTIONS * ROUND / AUCTIONS_PER_ROUND / PER_MILLI;
    private static final int POOL = 1024, HOT_CHANNELS = 4, COLD_CHANNELS = 10_000;

    private static final class Dice {
        private long state;

        Dice seed(long seed) {
            state = Events.mix(seed);
            return this;
        }

        int below(long n) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            return (int) ((state >>> 32) * n >>> 32);
        }

        String letters(int least, int most) {
            char[] text = new char[least + below(most - least + 1)];
            for (int i = 0; i < text.length; i++) {
                text[i] = (char) ('a' + below(26));
            }
            return new String(text);
        }

        StringData pick(StringData[] pool) {
            return pool[below(pool.length)];
        }
    }

    private static final Dice SHARED = new Dice().seed(0);
    private static final StringData[] NAMES = pool(POOL, i -> SHARED.letters(4, 6) + " " + SHARED.letters(5, 7));
    private static final StringData[] EMAILS = pool(POOL, i -> SHARED.letters(3, 7) + "@" + SHARED.letters(3, 5) + ".com");
    private static final StringData[] CARDS = pool(POOL, i -> digits() + " " + digits() + " " + digits() + " " + digits());
    private static final StringData[] CITIES = pool(10, i -> SHARED.letters(4, 12));
    private static final StringData[] STATES = pool(6, i -> "AZ CA ID OR WA WY".split(" ")[i]);
    private static final StringData[] ITEMS = pool(POOL, i -> SHARED.letters(3, 19));
    private static final StringData[] DESCRIPTIONS = pool(POOL, i -> SHARED.letters(3, 99));
    private static final StringData[] PERSON_EXTRAS = pool(POOL, i -> SHARED.letters(110, 164));
    private static final StringData[] AUCTION_EXTRAS = pool(POOL, i -> SHARED.letters(312, 468));
    private static final StringData[] BID_EXTRAS = pool(POOL, i -> SHARED.letters(54, 82));
    private static final StringData[] CHANNELS = pool(HOT_CHANNELS + COLD_CHANNELS,
            i -> i < HOT_CHANNELS ? "Google Facebook Baidu Apple".split(" ")[i] : "channel-" + (i - HOT_CHANNELS));
    private static final StringData[] URLS = pool(CHANNELS.length, Generator::url);
    private static final long[] PRICE_STEPS = new long[POOL + 1];

    static {
        double price = 100;
        for (int i = 0; i < PRICE_STEPS.length; i++, price *= 1.013583) {
            PRICE_STEPS[i] = (long) price;
        }
    }

    private final BoxedWrapperRowData person = new BoxedWrapperRowData(8);
    private final BoxedWrapperRowData auction = new BoxedWrapperRowData(10);
    private final BoxedWrapperRowData bid = new BoxedWrapperRowData(7);
    private final RowData personEvent = GenericRowData.of(0, person, null, null);
    private final RowData auctionEvent = GenericRowData.of(1, null, auction, null);
    private final RowData bidEvent = GenericRowData.of(2, null, null, bid);
    private final Dice dice = new Dice();
    private TimestampData now = TimestampData.fromEpochMillis(START);

    /** The event with this index, valid until the next call. */
    RowData event(long index) {
        long n = number(index), round = n / ROUND, offset = n % ROUND, millis = START + n / PER_MILLI;
        if (now.getMillisecond() != millis) {
            now = TimestampData.fromEpochMillis(millis);
        }
        dice.seed(n);
        return offset > AUCTIONS_PER_ROUND ? bid(round) : offset > 0 ? auction(round, offset) : person(round);
    }

    static long bidsAmong(long events) {
        long bids = 0;
        for (long index = 0; index < events; index++) {
            bids += number(index) % ROUND > AUCTIONS_PER_ROUND ? 1 : 0;
        }
        return bids;
    }

    private static long number(long index) {
        long within = index % (2 * PER_MILLI);
        return index - within + (within & 1) * PER_MILLI + (within >> 1);
    }

    private RowData person(long round) {
        person.setLong(0, FIRST_ID + round);
        person.setNonPrimitiveValue(1, dice.pick(NAMES));
        person.setNonPrimitiveValue(2, dice.pick(EMAILS));
        person.setNonPrimitiveValue(3, dice.pick(CARDS));
        person.setNonPrimitiveValue(4, dice.pick(CITIES));
        person.setNonPrimitiveValue(5, dice.pick(STATES));
        person.setNonPrimitiveValue(6, now);
        person.setNonPrimitiveValue(7, dice.pick(PERSON_EXTRAS));
        return personEvent;
    }

    private RowData auction(long round, long offset) {
        long initial = price();
        auction.setLong(0, FIRST_ID + round * AUCTIONS_PER_ROUND + offset - 1);
        auction.setNonPrimitiveValue(1, dice.pick(ITEMS));
        auction.setNonPrimitiveValue(2, dice.pick(DESCRIPTIONS));
        auction.setLong(3, initial);
        auction.setLong(4, initial + price());
        auction.setNonPrimitiveValue(5, now);
        auction.setNonPrimitiveValue(6, TimestampData.fromEpochMillis(now.getMillisecond() + 1 + dice.below(LONGEST_AUCTION)));
        auction.setLong(7, id(round, ACTIVE_PEOPLE, 4, 0));
        auction.setLong(8, 10 + dice.below(5));
        auction.setNonPrimitiveValue(9, dice.pick(AUCTION_EXTRAS));
        return auctionEvent;
    }

    private RowData bid(long round) {
        int channel = dice.below(2) > 0 ? dice.below(HOT_CHANNELS) : HOT_CHANNELS + dice.below(COLD_CHANNELS);
        bid.setLong(0, id((round + 1) * AUCTIONS_PER_ROUND - 1, OPEN_AUCTIONS, 2, 0));
        bid.setLong(1, id(round, ACTIVE_PEOPLE, 4, 1));
        bid.setLong(2, price());
        bid.setNonPrimitiveValue(3, CHANNELS[channel]);
        bid.setNonPrimitiveValue(4, URLS[channel]);
        bid.setNonPrimitiveValue(5, now);
        bid.setNonPrimitiveValue(6, dice.pick(BID_EXTRAS));
        return bidEvent;
    }

    private long id(long latest, long recent, long oneIn, long hot) {
        if (dice.below(oneIn) > 0) {
            return FIRST_ID + latest / HOT_SPAN * HOT_SPAN + hot;
        }
        recent = Math.min(recent, latest + 1);
        return FIRST_ID + latest + 1 - recent + dice.below(recent + LEAD);
    }

    private long price() {
        int step = dice.below(POOL);
        return PRICE_STEPS[step] + dice.below(PRICE_STEPS[step + 1] - PRICE_STEPS[step]);
    }

    private static String digits() {
        return String.valueOf(1000 + SHARED.below(9000));
    }

    private static String url(int channel) {
        String url = "https://www.example.com/";
        for (int i = 0; i < 3; i++) {
            url += SHARED.letters(3, 4) + "/";
        }
        url += "item.htm?query=1";
        return channel >= HOT_CHANNELS && SHARED.below(10) > 0 ? url + "&channel_id=" + SHARED.below(1L << 31) : url;
    }

    /** Each string is held both as bytes and as a String, so that Flink never converts one. */
    static StringData[] pool(int size, IntFunction<String> make) {
        StringData[] pool = new StringData[size];
        for (int i = 0; i < size; i++) {
            String text = make.apply(i);
            byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
            pool[i] = new BinaryStringData(new MemorySegment[] {MemorySegmentFactory.wrap(bytes)}, 0, bytes.length, text);
        }
        return pool;
    }
}
