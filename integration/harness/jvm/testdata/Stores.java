import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;

/**
 * Turns PEM files into key.p12 and trust.p12. Its arguments: a directory, a password, the authority, a certificate,
 * its key.
 */
public class Stores {
    public static void main(String[] args) throws Exception {
        char[] password = args[1].toCharArray();
        String pem = Files.readString(Path.of(args[4]));
        byte[] encoded = Base64.getMimeDecoder().decode(pem.replaceAll("-----.*-----", ""));
        PrivateKey key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(encoded));
        Certificate[] chain = {read(args[3])};
        write(Path.of(args[0], "key.p12"), password, new KeyStore.PrivateKeyEntry(key, chain));
        write(Path.of(args[0], "trust.p12"), password, new KeyStore.TrustedCertificateEntry(read(args[2])));
    }

    private static Certificate read(String file) throws Exception {
        try (InputStream in = Files.newInputStream(Path.of(file))) {
            return CertificateFactory.getInstance("X.509").generateCertificate(in);
        }
    }

    private static void write(Path file, char[] password, KeyStore.Entry entry) throws Exception {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        boolean isKey = entry instanceof KeyStore.PrivateKeyEntry;
        store.setEntry("only", entry, isKey ? new KeyStore.PasswordProtection(password) : null);
        try (OutputStream out = Files.newOutputStream(file)) {
            store.store(out, password);
        }
    }
}
