import java.io.ByteArrayOutputStream;
import java.util.HexFormat;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;

/**
 * Takes a schema and a value in Avro's JSON encoding, and prints the value's binary encoding in hexadecimal. It parses
 * the schema as Confluent's deserializer does, and writes arrays and maps in blocks that have their sizes.
 */
public class AvroWriter {
  public static void main(String[] args) throws Exception {
    Schema schema = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false).parse(args[0]);
    Object value = new GenericDatumReader<>(schema).read(null, DecoderFactory.get().jsonDecoder(schema, args[1]));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Encoder encoder = EncoderFactory.get().blockingBinaryEncoder(bytes, null);
    new GenericDatumWriter<>(schema).write(value, encoder);
    encoder.flush();
    System.out.println(HexFormat.of().formatHex(bytes.toByteArray()));
  }
}
